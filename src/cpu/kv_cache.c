#include "cpu/kv_cache.h"

/* In fp16 numbers. */
static size_t run_length(size_t head_size)
{
    return BLOCK_POSITIONS * (head_size + ROUND_UP(head_size, STRIP));
}

ingot_status kv_cache_create(struct kv_cache *cache, struct cache shape, uint32_t blocks, ingot_error *err)
{
    cache->shape = shape;
    size_t block_bytes = shape.kv_heads * run_length(shape.head_size) * sizeof(uint16_t);
    return region_reserve(&cache->memory, blocks, block_bytes, "the KV cache", err);
}

struct kv_block kv_cache_block(const struct kv_cache *cache, uint32_t block, uint32_t head)
{
    uint32_t head_size = cache->shape.head_size;
    uint16_t *run =
        (uint16_t *)cache->memory.data + ((size_t)block * cache->shape.kv_heads + head) * run_length(head_size);
    return (struct kv_block){head_size, run, run + BLOCK_POSITIONS * head_size};
}

static size_t panel_index(uint32_t output, uint32_t at_depth, uint32_t depth)
{
    return ((size_t)output / PANEL * depth + at_depth) * PANEL + output % PANEL;
}

void kv_block_store(struct kv_block block, uint32_t slot, const float *key, const float *value)
{
    for (uint32_t i = 0; i < block.head_size; i++) {
        block.keys[panel_index(slot, i, block.head_size)] = f16_of_float(key[i]);
        block.values[panel_index(i, slot, BLOCK_POSITIONS)] = f16_of_float(value[i]);
    }
}
