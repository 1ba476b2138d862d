/* RMS norm. Each core sums the whole row for itself, which costs less than a barrier, and scales its own tiles. */
#include "tensix/protocol/norm.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"

/* In Dst. X is a batch of what is summed, or one tile. SUMS turn into factors, and have one register for each quad,
 * close together. GAMMA is one strip. */
enum { X = 0, SUMS = NORM_BATCH_STRIPS * DST_STRIP, GAMMA = SUMS + DST_WIDE_TILE / QUAD_PARTS };

static uint32_t sum_offset(uint32_t quad)
{
    return quad * ODD_COLUMNS;
}

static uint32_t sums_strips(void)
{
    return DIV_UP(job.strips, QUAD_PARTS);
}

static uint32_t summed_strips(const struct norm *norm)
{
    return norm->is_squared ? sums_strips() : job.strips;
}

static uint32_t batch_tiles(const struct norm *norm, uint32_t first)
{
    return MIN(norm->summed_tiles - first, NORM_BATCH_STRIPS / summed_strips(norm));
}

void norm_fetch(const struct descriptor *descriptor)
{
    struct norm norm = norm_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, norm.out, norm.tiles)
        fetch(RING_WEIGHTS, extent_of(norm.gamma, tile % gamma_tiles(&norm), TILE_ROW_BYTES, 0, TILE_ROW_BYTES));
}

/* Each core starts at its own tile, so that they do not all gather from the same few at once. */
static void feed_summed(const struct norm *norm, uint32_t tile)
{
    uint32_t bytes = summed_strips(norm) * STRIP_BYTES;
    uint32_t start = tile % norm->summed_tiles, head = norm->is_by_head ? tile - start : 0;
    struct tile_walk early = tile_walk_from(norm->summed, head);
    struct tile_walk late = tile_walk_from(norm->summed, head + start);
    await_turn();
    for (uint32_t first = 0, tiles; first < norm->summed_tiles; first += tiles) {
        tiles = batch_tiles(norm, first);
        uint32_t to = feed_open(RING_BULK, tiles * bytes);
        uint32_t before_wrap = MIN(tiles, norm->summed_tiles - MIN(start + first, norm->summed_tiles));
        feed_live_rows(&late, before_wrap, to, bytes);
        feed_live_rows(&early, tiles - before_wrap, to + before_wrap * bytes, bytes);
        feed_close(RING_BULK);
    }
}

void norm_move(const struct descriptor *descriptor)
{
    struct norm norm = norm_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, norm.out, norm.tiles) {
        if (index == 0 || norm.is_by_head)
            feed_summed(&norm, tile);
        feed_unless_own(norm.in, tile);
    }
}

/* Tile by tile, whatever the size of a batch. */
static void add_squares(uint32_t tiles)
{
    if (!vector_claim())
        return;
    for (uint32_t quad = 0; quad < job.quads; quad++) {
        v_load(V4, SUMS + sum_offset(quad));
        for (uint32_t tile = 0; tile < tiles; tile++) {
            dst_origin(tile * job.strips * DST_STRIP + quad_offset(quad));
            FOR_EACH_PART (part) {
                v_load(V0, X + part_offset(part));
                v_multiply_add(V4, V0, V0, V4);
            }
        }
        dst_origin(0);
        v_store(SUMS + sum_offset(quad), V4);
    }
}

static void add_sums(uint32_t members)
{
    uint32_t strips = vector_claim() ? sums_strips() : 0;
    FOR_EACH_QUAD (SUMS, 2 * strips) {
        v_load_quad(V4, 0);
        for (uint32_t member = 0; member < members; member++) {
            dst_origin(member * strips * DST_STRIP + quad_offset(quad));
            v_load_quad(V0, X);
            FOR_EACH_PART (part)
                v_add(V4 + part, V4 + part, V0 + part);
        }
        dst_origin(SUMS + quad_offset(quad));
        v_store_quad(0, V4);
    }
}

void squares_compute(const struct descriptor *descriptor)
{
    struct squares squares = squares_decode(descriptor);
    dst_clear(SUMS, sums_strips());
    uint32_t batch = 0;
    FOR_EACH_OWN_TILE (index, tile, squares.in, squares.tiles) {
        take_tile(X + batch++ * job.strips * DST_STRIP, squares.in, tile);
        if ((batch + 1) * job.strips > NORM_BATCH_STRIPS || tile + here.crew->members >= squares.tiles) {
            add_squares(batch);
            batch = 0;
        }
    }
    pack(own_tile_address(squares.out, 0), SUMS, sums_strips(), FORMAT_FP32);
}

static void turn_sums_into_factors(const struct norm *norm)
{
    if (!vector_claim())
        return;
    v_set_bits(V3, norm->inverse_width);
    v_set_bits(V4, norm->epsilon);
    for (uint32_t quad = 0; quad < job.quads; quad++) {
        v_load(V0, SUMS + sum_offset(quad));
        v_row_sum();
        v_multiply_add(V0, V0, V3, V4);
        v_reciprocal_root();
        v_store(SUMS + sum_offset(quad), V0);
    }
}

static void apply_factors_and_gamma(void)
{
    if (!vector_claim())
        return;
    v_load_quad(V4, GAMMA);
    FOR_EACH_QUAD (0, job.quads) {
        v_load(V2, SUMS + sum_offset(quad) - quad_offset(quad));
        UNROLLED_FOR (uint32_t part = 0; part < QUAD_PARTS; part += 2) {
            v_load(V0, X + part_offset(part));
            v_load(V1, X + part_offset(part + 1));
            v_multiply(V0, V0, V2);
            v_multiply(V1, V1, V2);
            v_multiply(V0, V0, V4 + part);
            v_multiply(V1, V1, V5 + part);
            v_store(X + part_offset(part), V0);
            v_store(X + part_offset(part + 1), V1);
        }
    }
}

static void find_factors(const struct norm *norm)
{
    dst_clear(SUMS, sums_strips());
    for (uint32_t first = 0, tiles; first < norm->summed_tiles; first += tiles) {
        tiles = batch_tiles(norm, first);
        uint32_t strips = tiles * summed_strips(norm);
        unpack_to_dst(X, take_block(RING_BULK, strips * STRIP_BYTES), strips);
        (norm->is_squared ? add_sums : add_squares)(tiles);
        give_back(1 << RING_BULK);
    }
    turn_sums_into_factors(norm);
}

void norm_compute(const struct descriptor *descriptor)
{
    struct norm norm = norm_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, norm.out, norm.tiles) {
        if (index == 0 || norm.is_by_head)
            find_factors(&norm);
        take_tile(X, norm.in, tile);
        take_row(GAMMA);
        apply_factors_and_gamma();
        put_tile(norm.out, index, X);
    }
    give_back(1 << RING_WEIGHTS);
}
