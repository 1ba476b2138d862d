/* The work of a matmul, and of putting its input in the form that its weights take. */
#pragma once

#include "cpu/program.h"

extern const struct work prepare_work, matmul_work;

static inline enum input_form input_form_for(const struct kernels *kernels, const struct tensor *weight)
{
    if (has_blocks(weight->type))
        return can_pair(weight->type) && kernels->prepare[INPUT_PAIRS] ? INPUT_PAIRS : INPUT_BLOCKS;
    return weight->type == WEIGHT_BF16 && kernels->prepare[INPUT_BF16] ? INPUT_BF16 : INPUT_FLOATS;
}

/* Reserves the prepared forms of the buffers that the plan's matmuls read. */
ingot_status prepared_create(struct program *program, const struct plan *plan, uint32_t rows, ingot_error *err);
void prepared_destroy(struct program *program);
