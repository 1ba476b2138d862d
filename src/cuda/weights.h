/* A plan's constants on the GPU, in one run of memory. */
#pragma once

#include "cuda/driver.h"
#include "cuda/protocol/matrix.h"
#include "model/plan.h"

/* The matrices of plain matmuls come first, in the plan's order, so that what a step needs next is what lies next. */
struct weights {
    uint8_t *memory;
    size_t bytes, streamed_bytes; /* of all, and of those matrices */
    size_t *offsets;              /* [op] */
};

/* Fills in all but `memory`. `offsets` has its room already. */
void weights_lay_out(const struct plan *plan, struct weights *weights);

ingot_status weights_upload(const struct weights *weights, const struct plan *plan, const struct gpu *gpu,
                            uint32_t threads, ingot_error *err);

struct matrix weights_matrix(const struct weights *weights, const struct plan *plan, const struct op *op);

/* Any other op's weight as floats, or a RoPE's turns. NULL if `op` is. */
const void *weights_vector(const struct weights *weights, const struct plan *plan, const struct op *op);
