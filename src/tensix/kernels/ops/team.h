/* What the two halves of attention share. */
#pragma once

#include "tensix/kernels/noc.h"
#include "tensix/protocol/attention.h"

/* Parts of each quad of a statistics tile. The sum is kept per lane until the very end. */
enum { PART_MAX, PART_SUM, PART_VISIBLE };

struct team {
    struct attention op;
    uint32_t size, member;
    uint32_t split_positions;
};

static inline struct team team_of(const struct descriptor *descriptor)
{
    struct attention op = attention_decode(descriptor);
    return (struct team){op, team_size(op.cache.kv_heads, core->n_cores), team_member(op.cache.kv_heads, core->self),
                         op.split_blocks * CACHE_BLOCK_POSITIONS};
}

#define FOR_EACH_QUERY_TILE(tile, team) \
    for (struct query_tile tile = {0}; query_tile_next(&(tile), &(team).op, step_record());)

/* Lanes move round the team from one query tile to the next, so that short contexts do not all fall to one core. */
static inline uint32_t own_lane(const struct team *team, const struct query_tile *tile)
{
    return (team->member + team->size - tile->index % team->size) % team->size;
}

static inline uint32_t core_of_lane(const struct team *team, const struct query_tile *tile, uint32_t lane)
{
    return team_core(team->op.cache.kv_heads, team->op.kv_head, (lane + tile->index) % team->size, core->n_cores);
}

static inline uint32_t live_lanes(const struct team *team, const struct query_tile *tile)
{
    return MIN(DIV_UP(tile->length, team->split_positions), team->size);
}

/* The tile of the queries, or of the output, that holds the start of one of the group's heads. */
static inline uint32_t first_tile_of_head(const struct team *team, uint32_t head)
{
    return (team->op.kv_head * team->op.group + head) * team->op.cache.head_tiles;
}

/* Queries from `first` on that are neighbours both in the query tile and among the step's rows: one transfer. */
struct span {
    uint32_t head, row, queries;
};

static inline struct span span_at(const struct query_tile *tile, uint32_t first)
{
    uint32_t query = tile->first_query + first;
    uint32_t row = tile->first_row + query % tile->n_rows;
    uint32_t in_both_strips = STRIP_ROWS - MAX(first % STRIP_ROWS, row % STRIP_ROWS);
    uint32_t in_head = MIN(tile->first_row + tile->n_rows - row, tile->queries - first);
    return (struct span){query / tile->n_rows, row, MIN(in_both_strips, in_head)};
}
