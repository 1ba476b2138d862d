/* The program's own copy of the weights, in the order that a step reads them. */
#pragma once

#include "cpu/program.h"

/* Reserves the copy, fills it, and points the stages at it. */
ingot_status weights_load(struct program *program, struct pool *pool, ingot_error *err);
