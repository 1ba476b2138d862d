/* The work of the ops that carry state. A task takes part of one sequence's state through all its rows. */
#pragma once

#include "cpu/program.h"

/* Reserves the slots in the layout that the kernels want. */
ingot_status recurrent_create(struct states *states, const struct plan *plan, uint32_t slots, ingot_error *err);

extern const struct work convolution_work, delta_rule_work;
