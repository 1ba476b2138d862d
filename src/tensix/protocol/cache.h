/* A layer's cache in DRAM. One head's block is one run of fp16 tiles: keys then values, each as
 * [32 positions][32 dimensions], with a position's 16 dimensions side by side in every face. */
#pragma once

#include "tensix/protocol/step_record.h"

enum cache_part { PART_KEYS, PART_VALUES, CACHE_PART_COUNT };

enum {
    CACHE_VALUE_BYTES = 2,
    CACHE_TILE_BYTES = TILE_VALUES * CACHE_VALUE_BYTES,
    CACHE_HALF_ROW_BYTES = FACE_SIDE * CACHE_VALUE_BYTES,
    BLOCK_POSITION_TILES = CACHE_BLOCK_POSITIONS / TILE_SIDE,
    MAX_HEAD_TILES = 16,
};

struct cache_shape {
    uint32_t address, blocks;
    uint32_t kv_heads, head_tiles;
};

static inline uint32_t cache_block_tiles(const struct cache_shape *cache)
{
    return CACHE_PART_COUNT * BLOCK_POSITION_TILES * cache->head_tiles;
}

static inline uint32_t cache_block_bytes(const struct cache_shape *cache)
{
    return cache_block_tiles(cache) * CACHE_TILE_BYTES;
}

/* In each bank. */
static inline uint64_t cache_bytes(const struct cache_shape *cache, uint32_t n_banks)
{
    return (uint64_t)DIV_UP(cache->blocks * cache->kv_heads, n_banks) * cache_block_bytes(cache);
}

/* Heads are dealt round the banks as they are round the cores, so with eight of each a head's cores are beside it. */
static inline struct dram_place cache_block_place(const struct cache_shape *cache, uint32_t block, uint32_t kv_head,
                                                  uint32_t n_banks)
{
    uint32_t run = block * cache->kv_heads + kv_head;
    return (struct dram_place){run % n_banks, cache->address + run / n_banks * cache_block_bytes(cache)};
}

static inline uint32_t cache_tile_offset(const struct cache_shape *cache, uint32_t part, uint32_t position_tile,
                                         uint32_t head_tile)
{
    return ((part * BLOCK_POSITION_TILES + position_tile) * cache->head_tiles + head_tile) * CACHE_TILE_BYTES;
}

/* Where 16 dimensions of a position start in its block. Faces are in a weight tile's order; for keys, whose
 * dimensions are the inputs, the unpacker transposes each face. */
static inline uint32_t cache_half_row_offset(const struct cache_shape *cache, uint32_t part, uint32_t position,
                                             uint32_t head_tile, uint32_t half)
{
    uint32_t position_half = position % TILE_SIDE / FACE_SIDE;
    uint32_t face = part == PART_KEYS ? half * 2 + position_half : position_half * 2 + half;
    return cache_tile_offset(cache, part, position % CACHE_BLOCK_POSITIONS / TILE_SIDE, head_tile) +
           (face * FACE_SIDE + position % FACE_SIDE) * CACHE_HALF_ROW_BYTES;
}

static inline enum refusal cache_check(const struct core_layout *layout, const struct cache_shape *cache)
{
    REQUIRE(cache->blocks > 0 && cache->kv_heads > 0 && cache->head_tiles > 0, REFUSED_EMPTY);
    REQUIRE(cache->head_tiles <= MAX_HEAD_TILES, REFUSED_BLOCK_SIZE);
    REQUIRE((uint64_t)cache->blocks * cache->kv_heads <= INT32_MAX, REFUSED_WINDOW);
    REQUIRE(region_holds(layout->caches, cache->address, cache_bytes(cache, layout->n_banks)), REFUSED_WINDOW);
    return ACCEPTED;
}
