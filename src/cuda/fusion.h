/* Which of a plan's ops are done inside another's stage, and so cost no wait of their own. */
#pragma once

#include "model/plan.h"

/* For each op. */
struct fusion {
    bool is_absorbed;
    const struct op *source;      /* a matmul's input, made as it is read: a norm, a SwiGLU or a gate */
    const struct op *bias, *add;  /* after a matmul */
    const struct op *norm, *rope; /* in place on each head, before a RoPE or an append of keys */
};

/* Where the head starts: as the plan says, or later if that would part a route from its experts. */
uint32_t head_start(const struct plan *plan);

bool op_touches(const struct op *op, int buffer);

/* `fusions` starts zeroed. Nothing is fused across the start of the head. */
void find_fusions(const struct plan *plan, struct fusion *fusions);
