/* RoPE: a pair (x, y) becomes (x cos - y sin, y cos + x sin). */
#include "tensix/protocol/rope.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"

/* In Dst. Adjacent pairs need the first two only: their y and sine are in the odd columns. */
enum { X = 0, COSINES = DST_WIDE_TILE, Y = 2 * DST_WIDE_TILE, SINES = 3 * DST_WIDE_TILE };

static bool is_turned(const struct rotation *rope, uint32_t tile)
{
    return tile % rope->head_tiles < rope->turned_tiles;
}

/* The tile with the first members of a tile's pairs. */
static uint32_t first_of_pair(const struct rotation *rope, uint32_t tile)
{
    bool is_second = rope->pairing == PAIR_HALVES && tile % rope->head_tiles >= rope->turned_tiles / 2;
    return is_second ? tile - rope->turned_tiles / 2 : tile;
}

#define FOR_EACH_IN_PAIR(i, source, rope, tile)                                                                \
    for (uint32_t i = 0, (source) = first_of_pair(rope, tile); (i) < ((rope)->pairing == PAIR_HALVES ? 2 : 1); \
         (i)++, (source) += (rope)->turned_tiles / 2)

void rope_move(const struct descriptor *descriptor)
{
    struct rotation rope = rotation_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, rope.out, rope.tiles) {
        if (!is_turned(&rope, tile)) {
            feed_unless_own(rope.in, tile);
            continue;
        }
        FOR_EACH_IN_PAIR (i, source, &rope, tile) {
            feed_unless_own(rope.in, source);
            feed_unless_own(rope.angles, source % rope.head_tiles);
        }
    }
}

/* The pairs of one register, whose second members stand `apart` rows of Dst after their first. */
ALWAYS_INLINE void turn(uint32_t at, uint32_t apart)
{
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

static void turn_tile(enum pairing pairing)
{
    if (!vector_claim())
        return;
    FOR_EACH_QUAD (0, job.quads) {
        if (pairing == PAIR_HALVES) {
            FOR_EACH_PART (part)
                turn(part_offset(part), Y - X);
        } else {
            turn(0, ODD_COLUMNS);
            turn(DST_HALF, ODD_COLUMNS);
        }
    }
}

void rope_compute(const struct descriptor *descriptor)
{
    struct rotation rope = rotation_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, rope.out, rope.tiles) {
        if (!is_turned(&rope, tile)) {
            take_tile(X, rope.in, tile);
            put_tile(rope.out, index, X);
            continue;
        }
        FOR_EACH_IN_PAIR (i, source, &rope, tile) {
            take_tile(i == 0 ? X : Y, rope.in, source);
            take_tile(i == 0 ? COSINES : SINES, rope.angles, source % rope.head_tiles);
        }
        turn_tile(rope.pairing);
        put_tile(rope.out, index, first_of_pair(&rope, tile) == tile ? X : Y);
    }
}
