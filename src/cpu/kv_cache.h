/* One layer's keys and values, in fp16. A head's block is one contiguous run, laid out as the two matrices that
 * attention multiplies by: keys, with a position for each output, then values, with a position for each depth. */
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
    uint16_t *keys;   /* [BLOCK_POSITIONS / PANEL][head_size][PANEL] */
    uint16_t *values; /* [head_size in whole strips / PANEL][BLOCK_POSITIONS][PANEL] */
};

ingot_status kv_cache_create(struct kv_cache *cache, struct cache shape, uint32_t blocks, ingot_error *err);
struct kv_block kv_cache_block(const struct kv_cache *cache, uint32_t block, uint32_t head);

/* `slot` is a position within the block. */
void kv_block_store(struct kv_block block, uint32_t slot, const float *key, const float *value);

static inline struct strip kv_block_keys(struct kv_block block)
{
    return (struct strip){WEIGHT_F16, block.head_size, block.head_size * PANEL * sizeof(uint16_t), block.keys};
}

/* The strip of values that starts at `column`, cut off after `live` positions. */
static inline struct strip kv_block_values(struct kv_block block, uint32_t column, uint32_t live)
{
    const size_t panel_bytes = BLOCK_POSITIONS * PANEL * sizeof(uint16_t);
    return (struct strip){WEIGHT_F16, live, panel_bytes, block.values + column * BLOCK_POSITIONS};
}
