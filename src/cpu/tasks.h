/* What a thread does with one task of a stage. */
#pragma once

#include "cpu/program.h"

struct turn {
    float cosine, sine;
};

extern const struct work *const op_work[OP_KIND_COUNT];

extern const struct work pack_work;       /* at load: a matmul's weights into panels */
extern const struct work quantise_work;   /* before a quantised matmul: its input into the program's input blocks */
extern const struct work turns_work;      /* before RoPE: the rows' angles into the program's turns */
extern const struct work enter_head_work; /* between the body and the head */
extern const struct work return_work;     /* last: the logits to the caller */

/* Ways to split a stage. */
uint32_t in_one_task(const struct stage *stage);
uint32_t by_row(const struct stage *stage);

static inline const float *input(const struct stage *stage, int index, uint32_t row)
{
    return activations_row(&stage->program->activations, stage->op->in[index], row);
}

static inline float *output(const struct stage *stage, uint32_t row)
{
    return activations_row(&stage->program->activations, stage->op->out, row);
}

static inline uint32_t width(const struct stage *stage)
{
    return activations_width(&stage->program->activations, stage->op->out);
}

static inline size_t padded_columns(const struct tensor *weight)
{
    return ROUND_UP((size_t)weight->columns, STRIP);
}

static inline bool has_quantised_weight(const struct op *op)
{
    return weight_traits[op->weight->type].block_values > 1;
}

static inline bool has_quantised_input(const struct op *op)
{
    return op->kind == OP_MATMUL && has_quantised_weight(op);
}

/* The query heads that share each KV head of an attention op. */
static inline uint32_t group_size(const struct plan *plan, const struct op *op)
{
    return plan->buffers[op->out].width / (plan->caches[op->cache].kv_heads * plan->caches[op->cache].head_size);
}
