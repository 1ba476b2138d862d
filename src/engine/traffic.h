/* The stored bytes that an op has to read. */
#pragma once

#include <math.h>

#include "model/plan.h"

/* Only the device knows the routes. This is exact for one row, and for more it is what even odds would give. */
static inline double experts_picked(const struct routing *routing, uint32_t rows)
{
    return routing->experts * (1 - pow(1 - (double)routing->used / routing->experts, rows));
}

/* Of the embeddings, each row reads only its own, and of the experts, those that it picks. */
static inline uint64_t weight_bytes_read(const struct op *op, uint32_t rows)
{
    if (!op->weight || rows == 0)
        return 0;
    if (op->routing)
        return (uint64_t)llround(experts_picked(op->routing, rows) * (double)tensor_bytes(op->weight) /
                                 op->routing->experts);
    return op->kind == OP_EMBED ? (uint64_t)rows * tensor_row_bytes(op->weight) : tensor_bytes(op->weight);
}

/* As many values as keys, of 16 bits each. */
static inline uint64_t cache_bytes_per_position(const struct cache *cache)
{
    return 2 * sizeof(uint16_t) * cache->kv_heads * cache->head_size;
}

static inline uint64_t op_state_bytes(const struct op *op)
{
    return op_state_values(op) * sizeof(float);
}

/* Of one slot. */
static inline uint64_t plan_state_bytes(const struct plan *plan)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < plan->n_ops; i++)
        bytes += op_state_bytes(&plan->ops[i]);
    return bytes;
}
