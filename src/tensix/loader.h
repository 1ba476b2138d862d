/* Putting a program on the cores, and starting and stopping it. */
#pragma once

#include "tensix/card.h"

/* Holds every processor of every core in reset. */
void cores_stop(struct card *card);

/* Copies the program to every core, while they are stopped. It must write to no part of L1 but `writable`. */
ingot_status cores_load(struct card *card, const ingot_program *program, const struct region *writable,
                        size_t n_writable, ingot_error *err);

ingot_status core_start(struct card *card, const ingot_program *program, uint32_t coordinate, ingot_error *err);
