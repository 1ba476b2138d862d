/* RMS norm. Each core sums the whole row for itself, which costs less than a barrier, and scales its own tiles. */
#include "tensix/protocol/norm.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"

/* In Dst. X is a batch of tiles, or one; SUMS turn into factors, in the first part of each quad; GAMMA is one strip. */
enum { X = 0, SUMS = NORM_BATCH_STRIPS * DST_STRIP, GAMMA = SUMS + DST_WIDE_TILE };

static uint32_t batch_tiles(const struct norm *norm, uint32_t first)
{
    return MIN(norm->summed_tiles - first, NORM_BATCH_STRIPS / job.strips);
}

void norm_fetch(const struct descriptor *descriptor)
{
    struct norm norm = norm_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, norm.out, norm.tiles)
        fetch(RING_WEIGHTS, norm.gamma, tile, TILE_ROW_BYTES, 0, TILE_ROW_BYTES);
}

void norm_move(const struct descriptor *descriptor)
{
    struct norm norm = norm_decode(descriptor);
    struct tile_walk summed = tile_walk_from(norm.summed, 0);
    await_turn();
    for (uint32_t first = 0, tiles; first < norm.summed_tiles; first += tiles) {
        tiles = batch_tiles(&norm, first);
        feed_tiles(&summed, tiles, feed_open(RING_BULK, tiles * job_bytes()), job_bytes());
        feed_close(RING_BULK);
    }
    FOR_EACH_OWN_TILE (index, tile, norm.out, norm.tiles)
        feed_unless_own(norm.in, tile);
}

/* Tile by tile, whatever the size of a batch. */
static void add_to_sums(uint32_t tiles, bool is_squared)
{
    if (!vector_claim())
        return;
    FOR_EACH_QUAD (0, job.quads) {
        v_load(V4, SUMS);
        for (uint32_t tile = 0; tile < tiles; tile++) {
            dst_origin(tile * job.strips * DST_STRIP + quad_offset(quad));
            if (is_squared) {
                v_load(V0, X);
                v_add(V4, V4, V0);
                continue;
            }
            FOR_EACH_PART (part) {
                v_load(V0, X + part_offset(part));
                v_multiply_add(V4, V0, V0, V4);
            }
        }
        dst_origin(quad_offset(quad));
        v_store(SUMS, V4);
    }
}

void squares_compute(const struct descriptor *descriptor)
{
    struct squares squares = squares_decode(descriptor);
    dst_clear(SUMS, job.strips);
    FOR_EACH_OWN_TILE (index, tile, squares.in, squares.tiles) {
        take_tile(X, squares.in, tile);
        add_to_sums(1, false);
    }
    put_tile(squares.out, 0, SUMS);
}

static void turn_sums_into_factors(const struct norm *norm)
{
    if (!vector_claim())
        return;
    v_set_bits(V3, norm->inverse_width);
    v_set_bits(V4, norm->epsilon);
    FOR_EACH_QUAD (SUMS, job.quads) {
        v_load(V0, 0);
        v_row_sum();
        v_multiply_add(V0, V0, V3, V4);
        v_reciprocal_root();
        v_store(0, V0);
    }
}

static void apply_factors_and_gamma(void)
{
    if (!vector_claim())
        return;
    v_load_quad(V4, GAMMA);
    FOR_EACH_QUAD (0, job.quads) {
        v_load(V2, SUMS);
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

void norm_compute(const struct descriptor *descriptor)
{
    struct norm norm = norm_decode(descriptor);
    dst_clear(SUMS, job.strips);
    for (uint32_t first = 0, tiles; first < norm.summed_tiles; first += tiles) {
        tiles = batch_tiles(&norm, first);
        unpack_to_dst(X, take_block(RING_BULK, tiles * job_bytes()), tiles * job.strips);
        add_to_sums(tiles, norm.is_squared);
        give_back(1 << RING_BULK);
    }
    turn_sums_into_factors(&norm);

    FOR_EACH_OWN_TILE (index, tile, norm.out, norm.tiles) {
        unpack_inputs_at(take_block(RING_WEIGHTS, TILE_ROW_BYTES), FP32_TO(FORMAT_TF32));
        unpack_rows_apart(0, 2);
        take_tile(X, norm.in, tile);
        dst_claim(UNIT_MATRIX);
        matrix_broadcast(GAMMA, 2, 0);
        apply_factors_and_gamma();
        put_tile(norm.out, index, X);
    }
    give_back(1 << RING_WEIGHTS);
}
