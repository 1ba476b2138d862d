/* The specification of each op: scalar, in fp32, and written to be read. */
#pragma once

#include "cpu/states.h"

struct ref_state {
    struct activations activations;
    struct region *caches; /* each is floats [block][keys, values][BLOCK_POSITIONS][kv_heads][head_size] */
    struct states states;
    struct region carried; /* floats: an op's state, on its way from one row to the next */
    struct region scratch; /* floats: a row of weights, or a score for each position */
};

enum cache_half { KEYS, VALUES };

/* The [BLOCK_POSITIONS][kv_heads][head_size] keys or values of one block. */
float *ref_cache_block(const struct ref_state *state, uint32_t cache, uint32_t block, enum cache_half half);

static inline size_t ref_cache_width(const struct cache *cache)
{
    return (size_t)cache->kv_heads * cache->head_size;
}

void ref_run_op(const struct ref_state *state, const struct op *op, struct row_set rows);
