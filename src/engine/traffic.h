/* The stored bytes that an op has to read. */
#pragma once

#include "model/plan.h"

/* Of the embeddings, each row reads only its own. */
static inline uint64_t weight_bytes_read(const struct op *op, uint32_t rows)
{
    if (!op->weight || rows == 0)
        return 0;
    return op->kind == OP_EMBED ? (uint64_t)rows * tensor_row_bytes(op->weight) : tensor_bytes(op->weight);
}

/* As many values as keys, of 16 bits each. */
static inline uint64_t cache_bytes_per_position(const struct cache *cache)
{
    return 2 * sizeof(uint16_t) * cache->kv_heads * cache->head_size;
}
