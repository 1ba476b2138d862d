/* The Tensix back end, one table for each way of reaching a card. */
#pragma once

#include "model/backend.h"

extern const struct backend tt_backend, sim_backend, ttsim_backend;

/* The one program that serves every op. Its table is generated from the kernels' ELF files at build time. */
extern const ingot_program resident_program;

/* Whether the driver has one. It is not opened. */
bool tensix_has_card(void);
