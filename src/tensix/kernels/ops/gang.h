/* What the two halves of attention share. */
#pragma once

#include "tensix/kernels/job.h"
#include "tensix/protocol/attention.h"

/* Parts of each quad of a statistics tile. The sum is kept per lane until the very end. */
enum { PART_MAX, PART_SUM, PART_VISIBLE };

/* A query tile is some of the group's heads at some rows of one sequence, head by head. That one packing serves decode
 * (one row), drafts (a few) and prefill (as many as fit). */
struct query_tile {
    const struct run *run;
    uint32_t index; /* among its run's */
    uint32_t first_row, rows;
    uint32_t first_head, heads;
    uint32_t queries, strips; /* query q is head q / rows at row q % rows */
    uint32_t position;        /* of the first row */
    uint32_t partial;         /* offset of its partial result: the output's tiles, then the statistics */
};

struct gang {
    struct attention op;
    uint32_t size, rank, lanes;
    uint32_t most_heads, most_rows; /* in a query tile */
    uint32_t tiles;                 /* in a wide step */
    struct query_tile tile;         /* in hand */
};

void gang_start(struct gang *gang, const struct descriptor *descriptor);

/* Steps through the record's query tiles. False past the last. */
bool gang_next_tile(struct gang *gang);

/* Of the cache, that the tile's last row sees. */
static inline uint32_t live_blocks(const struct query_tile *tile)
{
    return DIV_UP(tile->position + tile->rows, CACHE_BLOCK_POSITIONS);
}

static inline uint32_t live_lanes(const struct gang *gang)
{
    return MIN(live_blocks(&gang->tile), gang->lanes);
}

/* Who has lane 0 of the tile in hand. */
uint32_t first_rank(const struct gang *gang);

/* How many ranks after that this core comes. */
static inline uint32_t own_place(const struct gang *gang)
{
    uint32_t first = first_rank(gang);
    return gang->rank - first + (gang->rank < first ? gang->size : 0);
}

/* The tile of the queries, or of the output, that holds the start of one of the group's heads. */
static inline uint32_t first_tile_of_head(const struct gang *gang, uint32_t head)
{
    return (gang->op.kv_head * gang->op.group + head) * gang->op.cache.head_tiles;
}

/* Queries that are neighbours both in the query tile and among the step's rows: one transfer for each half. */
struct row_span {
    uint32_t query, queries;
    uint32_t head, row;
};

/* Steps from a zeroed span through a tile's. */
static inline bool span_next(struct row_span *span, const struct query_tile *tile)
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

static inline struct tile_walk *walk_to_span(struct span_walk *walk, const struct gang *gang, struct value value,
                                             struct row_span span, uint32_t column)
{
    if (!walk->tiles.route || walk->row != span.row)
        walk->tiles =
            tile_walk_at_row(here.crew, job.strips, value, first_tile_of_head(gang, span.head) + column, span.row);
    walk->row = span.row;
    return &walk->tiles;
}

/* Compute: divides a query tile's output tiles by its sums, and hands them to the mover. */
void finish_output(const struct gang *gang, uint32_t output, uint32_t columns, uint32_t statistics);

/* Mover: sends each of those to its head's place among the step's rows. */
void send_output(const struct gang *gang, const struct query_tile *tile, uint32_t first_column, uint32_t columns);

/* Mover: as in every value of a narrow step, the rest of the output's last strip is zero. */
void clear_unused_rows(const struct gang *gang);
