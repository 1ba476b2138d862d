/* DO_ATTEND and DO_MERGE: attention for one KV head, by a gang of cores.
 *
 * Block b of the cache goes to lane b % lanes. DO_ATTEND walks one lane's blocks and leaves a partial result: output,
 * row maximum and sum. DO_MERGE joins the lanes in order. Neither order depends on which other rows are in the step,
 * so a row's result does not either.
 *
 * A wide step has enough queries to go round. It has one lane, and DO_ATTEND writes the output itself. */
#pragma once

#include "tensix/protocol/cache.h"

struct attention {
    struct value queries, out; /* each only for the descriptor that touches it */
    struct cache_shape cache;
    uint32_t kv_head, group; /* group: query heads for each KV head */
    struct region partials;  /* in L1, on each core of the gang */
    uint32_t scale;          /* fp32, above zero; includes log2(e) */
};

DESCRIPTOR_CODEC(attention)

/* Gangs are drawn from the narrow crew in every mode, since its order follows the banks. */
static inline uint32_t gang_size(uint32_t kv_heads, uint32_t n_cores)
{
    return MAX(n_cores / kv_heads, 1);
}

static inline uint32_t gang_core(uint32_t kv_heads, uint32_t kv_head, uint32_t rank, uint32_t n_cores)
{
    return (rank * kv_heads + kv_head) % n_cores;
}

static inline uint32_t gang_rank(uint32_t kv_heads, uint32_t index)
{
    return index / kv_heads;
}

/* That fit one query tile: as many as Dst has room for the outputs of. */
static inline uint32_t most_queries(uint32_t head_tiles)
{
    return MIN(MAX_HEAD_TILES / head_tiles, TILE_STRIPS) * STRIP_ROWS;
}

static inline uint32_t partial_bytes(uint32_t head_tiles, uint32_t strips)
{
    return (head_tiles + 1) * strips * STRIP_BYTES;
}

enum { MAX_GROUP = UINT8_MAX, MOST_QUERY_BYTES = (MAX_HEAD_TILES + TILE_STRIPS) * STRIP_BYTES };

/* That one core's partial results take for one KV head, if every row has query tiles of its own. */
static inline uint32_t partials_room(const struct crew *crew, uint32_t head_tiles, uint32_t group)
{
    uint32_t heads = MIN(group, most_queries(head_tiles));
    return partial_bytes(head_tiles, most_rows(crew) * DIV_UP(group, heads) * DIV_UP(heads, STRIP_ROWS));
}

static inline enum refusal attention_check(const struct scope *scope, const struct descriptor *descriptor)
{
    struct attention attention = attention_decode(descriptor);
    const struct cache_shape *cache = &attention.cache;
    CHECK(cache_check(scope->core, cache));
    REQUIRE(attention.group > 0, REFUSED_EMPTY);
    REQUIRE(attention.group <= MAX_GROUP && attention.kv_head < cache->kv_heads, REFUSED_WINDOW);
    uint32_t size = gang_size(cache->kv_heads, scope->core->crews[NARROW].members);
    REQUIRE(gang_rank(cache->kv_heads, scope->core->self) < size, REFUSED_WINDOW);
    REQUIRE(ring_takes(scope->mode->rings[RING_BULK], cache_block_bytes(cache)) &&
                ring_takes(scope->mode->rings[RING_TILES], MOST_QUERY_BYTES),
            REFUSED_BLOCK_SIZE);
    uint32_t tiles = cache->kv_heads * attention.group * cache->head_tiles;
    REQUIRE(descriptor->op == DO_ATTEND || !is_wide(scope->crew), REFUSED_FLAG);
    if (descriptor->op == DO_ATTEND)
        CHECK(plain_check(scope, attention.queries, tiles));
    if (descriptor->op == DO_MERGE || is_wide(scope->crew))
        CHECK(output_check(scope, attention.out, tiles));
    if (is_wide(scope->crew))
        return ACCEPTED;
    REQUIRE(region_holds(scope->mode->values, attention.partials.address, attention.partials.bytes), REFUSED_WINDOW);
    REQUIRE(partials_room(scope->crew, cache->head_tiles, attention.group) <= attention.partials.bytes, REFUSED_ROWS);
    return ACCEPTED;
}
