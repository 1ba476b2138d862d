/* What the two halves of attention share. */
#pragma once

#include "tensix/kernels/job.h"
#include "tensix/protocol/attention.h"

/* Parts of each quad of a statistics tile. The sum is kept per lane until the very end. */
enum { PART_MAX, PART_SUM, PART_VISIBLE };

struct gang {
    struct attention op;
    uint32_t size, rank, lanes;
    struct query_walk walk;
};

static inline void gang_start(struct gang *gang, const struct descriptor *descriptor)
{
    gang->op = attention_decode(descriptor);
    gang->size = gang_size(gang->op.cache.kv_heads, core->crews[NARROW].members);
    gang->rank = gang_rank(gang->op.cache.kv_heads, core->self);
    gang->lanes = is_wide(here.crew) ? 1 : gang->size;
    gang->walk = query_walk_of(&here, step_record(), &gang->op);
}

/* Of the cache, that the tile's last row sees. */
static inline uint32_t live_blocks(const struct query_tile *tile)
{
    return DIV_UP(tile->position + tile->rows, CACHE_BLOCK_POSITIONS);
}

static inline uint32_t live_lanes(const struct gang *gang)
{
    return MIN(live_blocks(&gang->walk.tile), gang->lanes);
}

/* Who has lane 0 of the tile in hand. With one lane, tiles go up and down the gang, which evens out their lengths. With
 * more, it follows the sequence's first block: blocks that were handed out in order are then beside their lanes. */
static inline uint32_t first_rank(const struct gang *gang)
{
    const struct query_walk *walk = &gang->walk;
    if (gang->lanes == 1)
        return walk->is_returning ? walk->sharers - 1 - walk->turn : walk->turn;
    return (step_record()->words[walk->tile.run->table] + walk->tile.index) % gang->size;
}

/* The tile of the queries, or of the output, that holds the start of one of the group's heads. */
static inline uint32_t first_tile_of_head(const struct gang *gang, uint32_t head)
{
    return (gang->op.kv_head * gang->op.group + head) * gang->op.cache.head_tiles;
}

/* Queries that are neighbours both in the query tile and among the step's rows: one transfer for each half. */
struct span {
    uint32_t query, queries;
    uint32_t head, row;
};

/* Steps from a zeroed span through a tile's. */
static inline bool span_next(struct span *span, const struct query_tile *tile)
{
    uint32_t end = tile->first_row + tile->rows;
    span->query += span->queries;
    span->row += span->queries;
    if (span->query == 0 || span->row == end) {
        span->head = span->query == 0 ? tile->first_head : span->head + 1;
        span->row = tile->first_row;
    }
    span->queries = MIN(STRIP_ROWS - MAX(span->query % STRIP_ROWS, span->row % STRIP_ROWS), end - span->row);
    return span->query < tile->queries;
}

/* Where a span's rows are, from one of its head's tiles on. If a span has the rows of the last, it has the next head,
 * and the walk need only have passed that one's tiles. */
struct span_walk {
    struct tile_walk tiles;
    uint32_t row;
};

static inline struct tile_walk *walk_to_span(struct span_walk *walk, const struct gang *gang, struct span span,
                                             uint32_t column)
{
    if (walk->row != span.row)
        walk->tiles = tile_walk_at_row(here.crew, job.strips, gang->op.rows,
                                       first_tile_of_head(gang, span.head) + column, span.row);
    walk->row = span.row;
    return &walk->tiles;
}
