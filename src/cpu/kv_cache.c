#include "cpu/kv_cache.h"

#include "base/error.h"

enum { SMALL_CACHE_BYTES = 1 << 18 }; /* a short conversation does not wait for a huge page in every layer */

/* In fp16 numbers. */
static size_t run_length(size_t head_size)
{
    return BLOCK_POSITIONS * (head_size + ROUND_UP(head_size, STRIP));
}

ingot_status kv_cache_create(struct kv_cache *cache, struct cache shape, uint32_t blocks, ingot_error *err)
{
    cache->shape = shape;
    size_t block_bytes = shape.kv_heads * run_length(shape.head_size) * sizeof(uint16_t);
    TRY(region_reserve(&cache->memory, blocks, block_bytes, "the KV cache", err));
    region_prefer_huge_pages(&cache->memory, SMALL_CACHE_BYTES);
    return INGOT_OK;
}

struct kv_block kv_cache_block(const struct kv_cache *cache, uint32_t block, uint32_t head)
{
    uint32_t head_size = cache->shape.head_size;
    uint16_t *run =
        (uint16_t *)cache->memory.data + ((size_t)block * cache->shape.kv_heads + head) * run_length(head_size);
    return (struct kv_block){head_size, run, run + BLOCK_POSITIONS * head_size};
}
