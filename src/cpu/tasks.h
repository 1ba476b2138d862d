/* What a thread does with one task of a stage. */
#pragma once

#include "cpu/program.h"

struct turn {
    float cosine, sine;
};

extern const struct work op_work[OP_KIND_COUNT];

extern const struct work pack_work;       /* at load: a matmul's weights into panels */
extern const struct work quantise_work;   /* before a quantised matmul: its input into the program's input blocks */
extern const struct work turns_work;      /* before RoPE: the rows' angles into the program's turns */
extern const struct work enter_head_work; /* between the body and the head */
extern const struct work return_work;     /* last: the logits to the caller */

static inline bool has_quantised_input(const struct op *op)
{
    return op->kind == OP_MATMUL && weight_traits[op->weight->type].block_values > 1;
}

/* The query heads that share each KV head of an attention op. */
static inline uint32_t group_size(const struct plan *plan, const struct op *op)
{
    return plan->buffers[op->out].width / (plan->caches[op->cache].kv_heads * plan->caches[op->cache].head_size);
}
