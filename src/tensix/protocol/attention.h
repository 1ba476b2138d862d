/* DO_ATTEND and DO_MERGE: attention for one KV head, by a team of cores.
 *
 * The cache is cut into splits at fixed positions, and split s goes to lane s % lanes. DO_ATTEND walks one lane's
 * splits and leaves a partial result: output, row maximum and sum. DO_MERGE joins the lanes in order. Neither order
 * depends on which other rows are in the step, so a row's result does not either. */
#pragma once

#include "tensix/protocol/cache.h"

struct attention {
    struct value rows; /* DO_ATTEND reads the queries here; DO_MERGE writes the output */
    struct cache_shape cache;
    uint32_t kv_head, group; /* group: query heads for each KV head */
    uint32_t split_blocks;
    struct region partials; /* in L1, on each core of the team */
    uint32_t scale;         /* fp32; includes log2(e) */
};

DESCRIPTOR_CODEC(attention)

static inline uint32_t team_size(uint32_t kv_heads, uint32_t n_cores)
{
    return MAX(n_cores / kv_heads, 1);
}

static inline uint32_t team_core(uint32_t kv_heads, uint32_t kv_head, uint32_t member, uint32_t n_cores)
{
    return (member * kv_heads + kv_head) % n_cores;
}

static inline uint32_t team_member(uint32_t kv_heads, uint32_t index)
{
    return index / kv_heads;
}

/* A sequence's rows times the group's heads make its queries, head by head, and a query tile holds as many as the
 * output registers have room for. That one packing gives all three modes: the group's heads at one position
 * (decode), 32 positions of one head (chunk), and the group's heads at a few positions (rows). */
struct query_tile {
    uint32_t index;                /* among the step's query tiles */
    uint32_t first_row, n_rows;    /* the sequence's rows in the step */
    uint32_t first_query, queries; /* query q is head q / n_rows at row first_row + q % n_rows */
    uint32_t strips;
    uint32_t length;  /* positions that the sequence's last row sees */
    uint32_t partial; /* offset of its partial result: head_tiles output tiles, then the statistics */
};

static inline uint32_t partial_bytes(uint32_t head_tiles, uint32_t strips)
{
    return (head_tiles + 1) * strips * STRIP_BYTES;
}

/* Steps from a zeroed tile through all of the step's. Afterwards, `partial` is the room that they need. */
static inline bool query_tile_next(struct query_tile *tile, const struct attention *attention,
                                   const struct step_record *record)
{
    tile->index += tile->queries > 0;
    tile->partial += partial_bytes(attention->cache.head_tiles, tile->strips);
    tile->first_query += tile->queries;
    if (tile->first_query == tile->n_rows * attention->group) {
        tile->first_row += tile->n_rows;
        if (tile->first_row == record->n_rows)
            return false;
        const struct record_row *rows = &record->rows[tile->first_row];
        tile->first_query = tile->n_rows = tile->length = 0;
        do {
            tile->length = MAX(tile->length, rows[tile->n_rows].position + 1);
            tile->n_rows++;
        } while (tile->first_row + tile->n_rows < record->n_rows && rows[tile->n_rows].table == rows[0].table);
    }
    uint32_t most = MIN(MAX_HEAD_TILES / attention->cache.head_tiles, TILE_STRIPS) * STRIP_ROWS;
    tile->queries = MIN(tile->n_rows * attention->group - tile->first_query, most);
    tile->strips = DIV_UP(tile->queries, STRIP_ROWS);
    return true;
}

/* Layers may differ in block size, so every walk starts at the ring's start and pushes whole laps of it. */
static inline enum refusal cache_ring_check(uint32_t ring_pages, uint32_t block_pages, uint32_t split_blocks)
{
    REQUIRE(ring_pages > 0 && ring_pages % block_pages == 0, REFUSED_RING_WRAP);
    REQUIRE(split_blocks * block_pages % ring_pages == 0, REFUSED_RING_DRIFT);
    return ACCEPTED;
}

static inline enum refusal attention_check(const struct core_layout *layout, const struct step_record *record,
                                           struct attention attention)
{
    const struct cache_shape *cache = &attention.cache;
    CHECK(cache_check(layout, cache));
    REQUIRE(attention.group > 0 && attention.split_blocks > 0, REFUSED_EMPTY);
    REQUIRE(attention.group <= UINT8_MAX && attention.split_blocks <= UINT8_MAX, REFUSED_WINDOW);
    REQUIRE(attention.kv_head < cache->kv_heads, REFUSED_WINDOW);
    REQUIRE(team_member(cache->kv_heads, layout->self) < team_size(cache->kv_heads, layout->n_cores), REFUSED_WINDOW);
    CHECK(cache_ring_check(layout->rings[RING_CACHE].pages, cache_block_tiles(cache), attention.split_blocks));
    CHECK(value_check(layout, attention.rows, cache->kv_heads * attention.group * cache->head_tiles));
    REQUIRE(region_holds(layout->values, attention.partials.address, attention.partials.bytes), REFUSED_WINDOW);
    struct query_tile tile = {0};
    while (query_tile_next(&tile, &attention, record))
        continue;
    REQUIRE(tile.partial <= attention.partials.bytes, REFUSED_ROWS);
    return ACCEPTED;
}
