/* RoPE: a pair (x, y) becomes (x cos - y sin, y cos + x sin). */
#include "tensix/protocol/rope.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/units/units.h"

/* In Dst, in the order gathered. Adjacent pairs need the first two only: their y and sine are in the odd columns. */
enum { X = 0, COSINES = DST_TILE, Y = 2 * DST_TILE, SINES = 3 * DST_TILE };

static bool holds_second_members(const struct rotation *rope, uint32_t tile)
{
    return rope->pairing == PAIR_HALVES && tile % rope->head_tiles >= rope->head_tiles / 2;
}

void rope_read(const struct descriptor *descriptor)
{
    struct rotation rope = rotation_decode(descriptor);
    uint32_t half_head = rope.head_tiles / 2;
    for (uint32_t tile = own_share(core, rope.out, rope.tiles).first; tile < rope.tiles; tile += core->n_cores) {
        uint32_t first = holds_second_members(&rope, tile) ? tile - half_head : tile;
        gather_tile(rope.in, first);
        gather_tile(rope.angles, first % rope.head_tiles);
        if (rope.pairing == PAIR_HALVES) {
            gather_tile(rope.in, first + half_head);
            gather_tile(rope.angles, first % rope.head_tiles + half_head);
        }
    }
}

/* Turns the pairs whose second members stand `apart` rows of Dst after their first. */
static void turn(uint32_t apart)
{
    if (!vector_claim())
        return;
    for (uint32_t index = 0; index < job.quads * QUAD_PARTS; index++) {
        uint32_t at = vector_offset(index);
        if (at & apart) /* the odd columns of adjacent pairs, done with the even ones */
            continue;
        v_load(V0, X + at);
        v_load(V1, X + at + apart);
        v_load(V2, COSINES + at);
        v_load(V3, COSINES + at + apart);
        v_multiply(V4, V0, V2);
        v_multiply(V5, V1, V2);
        v_multiply_subtract(V4, V1, V3, V4);
        v_multiply_add(V5, V0, V3, V5);
        v_store(X + at, V4);
        v_store(X + at + apart, V5);
    }
}

void rope_compute(const struct descriptor *descriptor)
{
    struct rotation rope = rotation_decode(descriptor);
    struct stream inputs = stream_of(RING_OPERANDS, TILE_BYTES);
    struct share share = own_share(core, rope.out, rope.tiles);
    bool in_halves = rope.pairing == PAIR_HALVES;
    for (uint32_t index = 0; index < share.count; index++) {
        for (uint32_t dst = X; dst <= (in_halves ? SINES : COSINES); dst += DST_TILE)
            unpack_to_dst(dst, stream_next(&inputs), job.strips);
        turn(in_halves ? Y - X : ODD_COLUMNS);
        uint32_t result = holds_second_members(&rope, share.first + index * core->n_cores) ? Y : X;
        pack(own_tile_address(rope.out, index), result, job.strips, FORMAT_FP32);
    }
    stream_end(&inputs);
}
