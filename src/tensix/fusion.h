/* Which of a plan's neighbours one task can stand for. Ops are named by index. */
#pragma once

#include "model/plan.h"

static inline bool is_product(const struct op *op)
{
    return op->kind == OP_MATMUL || op_uses_experts(op);
}

/* Two products to the experts of one route, their SwiGLU, and its product back from those experts. */
bool starts_experts(const struct plan *plan, uint32_t op);

/* Two matmuls of one input, and the SwiGLU of their products, which nothing else reads. */
bool starts_swiglu(const struct plan *plan, uint32_t op);

/* A matmul, and the sum of its product, which nothing else reads, and another buffer. */
bool starts_add(const struct plan *plan, uint32_t op);

/* Whether an op's output is read by matmuls alone, on its own side of the head's start. */
bool feeds_only_matmuls(const struct plan *plan, uint32_t op);

/* Two matmuls of one input, neither with any of the endings above, whose matrices could stand end to end as one. */
bool joins_next(const struct plan *plan, uint32_t op);
