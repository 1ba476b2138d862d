/* One layer's keys and values, in fp16. A head's block is one contiguous run, laid out as the strips that attention
 * multiplies by: keys, with a position for each output, then values, with a position for each depth. */
#pragma once

#include "cpu/panels.h"
#include "cpu/region.h"
#include "model/backend.h"

_Static_assert((int)BLOCK_POSITIONS == (int)STRIP, "a block's keys are one strip");

struct kv_cache {
    struct cache shape;
    struct region memory; /* [block][kv_heads] runs */
};

struct kv_block {
    uint32_t head_size;
    uint16_t *keys;   /* [head_size][BLOCK_POSITIONS] */
    uint16_t *values; /* [head_size in whole strips / STRIP][BLOCK_POSITIONS][STRIP] */
};

ingot_status kv_cache_create(struct kv_cache *cache, struct cache shape, uint32_t blocks, ingot_error *err);
struct kv_block kv_cache_block(const struct kv_cache *cache, uint32_t block, uint32_t head);
