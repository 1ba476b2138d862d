/* RMS norm. Each core sums the whole row for itself, which costs less than a barrier, and scales its own tiles. */
#include "tensix/protocol/norm.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/units/units.h"

/* In Dst. FACTOR uses the first part of each quad; GAMMA is one strip. */
enum { X = 0, FACTOR = DST_TILE, GAMMA = 2 * DST_TILE };

void norm_read(const struct descriptor *descriptor)
{
    struct norm norm = norm_decode(descriptor);
    for (uint32_t tile = 0; tile < norm.tiles; tile++)
        gather_tile(norm.in, tile);
    for (uint32_t tile = own_share(core, norm.out, norm.tiles).first; tile < norm.tiles; tile += core->n_cores)
        gather_tile(norm.in, tile);
}

static void add_squares(void)
{
    if (!vector_claim())
        return;
    for (uint32_t quad = 0; quad < job.quads; quad++) {
        v_load(V0, FACTOR + quad_offset(quad));
        for (uint32_t part = 0; part < QUAD_PARTS; part++) {
            v_load(V1, X + quad_offset(quad) + part_offset(part));
            v_multiply_add(V0, V1, V1, V0);
        }
        v_store(FACTOR + quad_offset(quad), V0);
    }
}

static void turn_sums_into_factors(const struct norm *norm)
{
    if (!vector_claim())
        return;
    v_set_bits(V3, norm->inverse_width);
    v_set_bits(V4, norm->epsilon);
    for (uint32_t quad = 0; quad < job.quads; quad++) {
        v_load(V0, FACTOR + quad_offset(quad));
        v_row_sum();
        v_multiply_add(V0, V0, V3, V4);
        v_reciprocal_root();
        v_store(FACTOR + quad_offset(quad), V0);
    }
}

static void apply_factors_and_gamma(void)
{
    if (!vector_claim())
        return;
    for (uint32_t quad = 0; quad < job.quads; quad++) {
        v_load(V2, FACTOR + quad_offset(quad));
        for (uint32_t part = 0; part < QUAD_PARTS; part++) {
            uint32_t x = X + quad_offset(quad) + part_offset(part);
            v_load(V0, x);
            v_load(V1, GAMMA + part_offset(part));
            v_multiply(V0, V0, V2);
            v_multiply(V0, V0, V1);
            v_store(x, V0);
        }
    }
}

void norm_compute(const struct descriptor *descriptor)
{
    struct norm norm = norm_decode(descriptor);
    struct stream inputs = stream_of(RING_OPERANDS, TILE_BYTES);
    struct stream gammas = stream_of(RING_WEIGHTS, TILE_ROW_BYTES);

    dst_clear(FACTOR, job.strips);
    for (uint32_t tile = 0; tile < norm.tiles; tile++) {
        unpack_to_dst(X, stream_next(&inputs), job.strips);
        add_squares();
    }
    turn_sums_into_factors(&norm);

    uint32_t own_tiles = own_share(core, norm.out, norm.tiles).count;
    for (uint32_t index = 0; index < own_tiles; index++) {
        unpack_to_dst(X, stream_next(&inputs), job.strips);
        unpack_rows(stream_next(&gammas), 2, (struct conversion){.from = FORMAT_FP32, .to = FORMAT_TF32});
        matrix_broadcast(GAMMA, 2);
        apply_factors_and_gamma();
        pack(own_tile_address(norm.out, index), X, job.strips, FORMAT_FP32);
    }
    stream_end(&inputs);
    stream_end(&gammas);
}
