/* DO_ATTEND and DO_MERGE: attention for one KV head, by a gang of cores.
 *
 * Block b of the cache goes to lane b % lanes. DO_ATTEND walks one lane's blocks and leaves a partial result: output,
 * row maximum and sum. DO_MERGE joins the lanes in order. Neither order depends on which other rows are in the step,
 * so a row's result does not either. A wide step has enough queries to go round, and only one lane. */
#pragma once

#include "tensix/protocol/cache.h"

struct attention {
    struct value rows; /* DO_ATTEND reads the queries here; DO_MERGE writes the output */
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

/* A query tile is some of the group's heads at some rows of one sequence, head by head, as many as Dst has room for
 * the outputs of. That one packing serves decode (one row), drafts (a few) and prefill (as many as fit). */
struct query_tile {
    const struct run *run;
    uint32_t index; /* among its run's */
    uint32_t first_row, rows;
    uint32_t first_head, heads;
    uint32_t queries, strips; /* query q is head q / rows at row q % rows */
    uint32_t position;        /* of the first row */
    uint32_t partial;         /* offset of its partial result: the output's tiles, then the statistics */
};

static inline uint32_t most_queries(uint32_t head_tiles)
{
    return MIN(MAX_HEAD_TILES / head_tiles, TILE_STRIPS) * STRIP_ROWS;
}

static inline uint32_t partial_bytes(uint32_t head_tiles, uint32_t strips)
{
    return (head_tiles + 1) * strips * STRIP_BYTES;
}

/* Steps through a record's query tiles. A run's last rows come first: they see most, so what is left over is short. */
struct query_walk {
    struct query_tile tile;
    const struct run *end;
    uint32_t group, head_tiles, most_heads, most_rows;
    uint32_t sharers;  /* tiles in a row that go to different cores, and so take one place among the partial results */
    uint32_t turn;     /* the tile's among them */
    bool is_returning; /* in every other round of them */
};

static inline struct query_walk query_walk_of(const struct scope *scope, const struct step_record *record,
                                              const struct attention *attention)
{
    uint32_t queries = most_queries(attention->cache.head_tiles);
    uint32_t heads = MIN(attention->group, queries);
    uint32_t sharers =
        is_wide(scope->crew) ? gang_size(attention->cache.kv_heads, scope->core->crews[NARROW].members) : 1;
    return (struct query_walk){
        .tile = {record->runs, .index = UINT32_MAX, .first_row = record->runs[0].n_rows,
                 .first_head = attention->group},
        .end = record->runs + record->n_runs,
        .group = attention->group,
        .head_tiles = attention->cache.head_tiles,
        .most_heads = heads,
        .most_rows = queries / heads,
        .sharers = sharers,
        .turn = sharers - 1,
        .is_returning = true,
    };
}

static inline uint32_t query_walk_room(const struct query_walk *walk)
{
    uint32_t strips = walk->sharers > 1 ? most_queries(walk->head_tiles) / STRIP_ROWS : walk->tile.strips;
    return walk->tile.partial + (walk->tile.strips > 0 ? partial_bytes(walk->head_tiles, strips) : 0);
}

static inline bool query_walk_next(struct query_walk *walk)
{
    struct query_tile *tile = &walk->tile;
    tile->first_head += tile->heads;
    tile->index++;
    if (tile->first_head == walk->group) {
        uint32_t end = tile->first_row;
        if (end == tile->run->first_row) {
            if (++tile->run == walk->end)
                return false;
            end = tile->run->first_row + tile->run->n_rows;
            tile->index = 0;
        }
        tile->first_head = 0;
        tile->rows = MIN(end - tile->run->first_row, walk->most_rows);
        tile->first_row = end - tile->rows;
        tile->position = tile->run->position + tile->first_row - tile->run->first_row;
    }
    if (++walk->turn == walk->sharers) {
        walk->turn = 0;
        walk->is_returning = !walk->is_returning;
        tile->partial = query_walk_room(walk);
    }
    tile->heads = MIN(walk->group - tile->first_head, walk->most_heads);
    tile->queries = tile->heads * tile->rows;
    tile->strips = DIV_UP(tile->queries, STRIP_ROWS);
    return true;
}

enum { MAX_GROUP = UINT8_MAX, MOST_QUERY_BYTES = (MAX_HEAD_TILES + TILE_STRIPS) * STRIP_BYTES };

/* That one core's partial results take for one KV head, in the worst step. */
static inline uint32_t partials_room(const struct crew *crew, uint32_t size, uint32_t head_tiles, uint32_t group)
{
    uint32_t queries = most_queries(head_tiles);
    uint32_t heads = MIN(group, queries);
    if (!is_wide(crew)) /* every row has query tiles of its own */
        return partial_bytes(head_tiles, most_rows(crew) * DIV_UP(group, heads) * DIV_UP(heads, STRIP_ROWS));
    uint32_t tiles = DIV_UP(most_rows(crew), queries / heads) * DIV_UP(group, heads);
    return DIV_UP(tiles, size) * partial_bytes(head_tiles, queries / STRIP_ROWS);
}

static inline enum refusal attention_check(const struct scope *scope, struct attention attention)
{
    const struct cache_shape *cache = &attention.cache;
    CHECK(cache_check(scope->core, cache));
    REQUIRE(attention.group > 0, REFUSED_EMPTY);
    REQUIRE(attention.group <= MAX_GROUP && attention.kv_head < cache->kv_heads, REFUSED_WINDOW);
    uint32_t size = gang_size(cache->kv_heads, scope->core->crews[NARROW].members);
    REQUIRE(gang_rank(cache->kv_heads, scope->core->self) < size, REFUSED_WINDOW);
    REQUIRE(ring_takes(scope->mode->rings[RING_BULK], cache_block_bytes(cache)) &&
                ring_takes(scope->mode->rings[RING_TILES], MOST_QUERY_BYTES),
            REFUSED_BLOCK_SIZE);
    CHECK(output_check(scope, attention.rows, cache->kv_heads * attention.group * cache->head_tiles));
    REQUIRE(region_holds(scope->mode->values, attention.partials.address, attention.partials.bytes), REFUSED_WINDOW);
    REQUIRE(partials_room(scope->crew, size, cache->head_tiles, attention.group) <= attention.partials.bytes,
            REFUSED_ROWS);
    return ACCEPTED;
}
