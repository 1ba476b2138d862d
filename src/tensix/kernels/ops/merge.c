/* Joins the lanes' partial results, in lane order, and sends each query's output to its head's place among the step's
 * rows. The team shares this out by query tile and by 32 columns of the head. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/ops/team.h"
#include "tensix/kernels/ring.h"
#include "tensix/kernels/units/units.h"

/* In Dst: what has been joined so far, and the next lane. */
enum { OUTPUT = 0, STATISTICS = DST_TILE, LANE_OUTPUT = 2 * DST_TILE, LANE_STATISTICS = 3 * DST_TILE };

static bool is_own(const struct team *team, uint32_t group_of_columns, uint32_t column)
{
    return (group_of_columns * team->op.cache.head_tiles + column) % team->size == team->member;
}

#define FOR_EACH_OWN_COLUMN(column, tile, team)                                      \
    FOR_EACH_QUERY_TILE (tile, team)                                                 \
        for (uint32_t column = 0; (column) < (team).op.cache.head_tiles; (column)++) \
            if (is_own(&(team), (tile).index, column))

void merge_read(const struct descriptor *descriptor)
{
    struct team team = team_of(descriptor);
    FOR_EACH_OWN_COLUMN (column, tile, team) {
        uint32_t partial = team.op.partials.address + tile.partial;
        uint32_t tile_bytes = tile.strips * STRIP_BYTES;
        for (uint32_t lane = 0; lane < live_lanes(&team, &tile); lane++) {
            uint32_t walker = core_of_lane(&team, &tile, lane);
            gather(in_core(walker, partial + column * tile_bytes), tile.strips);
            gather(in_core(walker, partial + team.op.cache.head_tiles * tile_bytes), tile.strips);
        }
    }
}

/* What is here times V4, plus what is at the same place for the next lane times V0. */
static void blend(uint32_t dst)
{
    v_load(V1, dst);
    v_load(V2, dst + LANE_OUTPUT - OUTPUT);
    v_multiply(V1, V1, V4);
    v_multiply_add(V1, V2, V0, V1);
    v_store(dst, V1);
}

static void join_lane(uint32_t quads)
{
    if (!vector_claim())
        return;
    for (uint32_t quad = 0; quad < quads; quad++) {
        uint32_t max = quad_offset(quad) + part_offset(PART_MAX);
        v_load(V0, STATISTICS + max);
        v_load(V5, LANE_STATISTICS + max);
        v_copy(V1, V0);
        v_copy(V3, V5);
        v_order(V1, V3);
        v_store(STATISTICS + max, V3);

        v_subtract(V0, V0, V3);
        v_exp2();
        v_copy(V4, V0);
        v_subtract(V0, V5, V3);
        v_exp2();

        blend(STATISTICS + quad_offset(quad) + part_offset(PART_SUM));
        for (uint32_t part = 0; part < QUAD_PARTS; part++)
            blend(OUTPUT + quad_offset(quad) + part_offset(part));
    }
}

static void divide_by_sums(uint32_t quads)
{
    if (!vector_claim())
        return;
    for (uint32_t quad = 0; quad < quads; quad++) {
        v_load(V0, STATISTICS + quad_offset(quad) + part_offset(PART_SUM));
        v_row_sum();
        v_reciprocal();
        v_scale_quad(OUTPUT + quad_offset(quad));
    }
}

void merge_compute(const struct descriptor *descriptor)
{
    struct team team = team_of(descriptor);
    struct stream partials = stream_of(RING_OPERANDS, TILE_BYTES);
    FOR_EACH_OWN_COLUMN (column, tile, team) {
        uint32_t quads = DIV_UP(tile.queries, QUAD_ROWS);
        unpack_to_dst(OUTPUT, stream_next(&partials), tile.strips);
        unpack_to_dst(STATISTICS, stream_next(&partials), tile.strips);
        for (uint32_t lane = 1; lane < live_lanes(&team, &tile); lane++) {
            unpack_to_dst(LANE_OUTPUT, stream_next(&partials), tile.strips);
            unpack_to_dst(LANE_STATISTICS, stream_next(&partials), tile.strips);
            join_lane(quads);
        }
        divide_by_sums(quads);
        pack_result(OUTPUT, tile.strips, FORMAT_FP32);
    }
    stream_end(&partials);
}

static void send_rows(const struct team *team, struct span span, uint32_t column, uint32_t from, uint32_t half)
{
    uint32_t tile = first_tile_of_head(team, span.head) + column;
    noc_write(from, in_value(team->op.rows, tile, half_row_offset(span.row, half)), span.queries * HALF_ROW_BYTES);
}

/* As in every value, the rest of the last strip is zero, which the matrix unit passes over cheaply. */
static void clear_unused_rows(const struct team *team)
{
    uint32_t n_rows = step_record()->n_rows;
    struct span span = {.row = n_rows, .queries = ROUND_UP(n_rows, STRIP_ROWS) - n_rows};
    for (; span.head < team->op.group && span.queries > 0; span.head++)
        for (uint32_t column = 0; column < team->op.cache.head_tiles; column++)
            for (uint32_t half = 0; half < 2 && is_own(team, span.head, column); half++)
                send_rows(team, span, column, L1_ZEROS, half);
}

void merge_write(const struct descriptor *descriptor)
{
    struct team team = team_of(descriptor);
    clear_unused_rows(&team);
    FOR_EACH_OWN_COLUMN (column, tile, team) {
        uint32_t result = ring_front(RING_RESULTS, 1);
        for (uint32_t query = 0; query < tile.queries;) {
            struct span span = span_at(&tile, query);
            for (uint32_t half = 0; half < 2; half++)
                send_rows(&team, span, column, result + half_row_offset(query, half), half);
            query += span.queries;
        }
        noc_await_writes();
        ring_pop(RING_RESULTS, 1);
    }
}
