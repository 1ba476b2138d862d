/* An expander's part of a wide step's matmul: see protocol/matmul.h. */
#include "tensix/kernels/column.h"
#include "tensix/kernels/feed.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/ops/passes.h"

struct own_item {
    uint32_t number; /* in the column */
    uint32_t matrix, stripe, item, tiles;
};

typedef void item_part(const struct matmul *matmul, const struct own_item *own);

ALWAYS_INLINE void for_each_own_item(const struct matmul *matmul, item_part *part)
{
    uint32_t number = 0, matrices = matrix_count(matmul), expander = here.crew->team - WIDE_TEAMS;
    FOR_EACH_PASS (pass, matmul) {
        uint32_t first_stripe = pass_tile(&pass, matmul, 0);
        FOR_EACH_ITEM (item, matmul, first_item_in_pass(matmul))
            for (uint32_t i = 0; i < pass.stripes; i++, number++)
                if (expander_of(number) == expander)
                    part(matmul,
                         &(struct own_item){number, i % matrices, first_stripe + i / matrices * here.crew->members,
                                            item, tiles_in_item(matmul->in_tiles, item)});
    }
}

static void fetch_own(const struct matmul *matmul, const struct own_item *own)
{
    fetch(RING_WEIGHTS, item_extent(matmul, own->matrix, own->stripe, own->item));
}

void expand_fetch(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    for_each_own_item(&matmul, fetch_own);
}

/* ---- Mover ---- */

static void send_own(const struct matmul *matmul, const struct own_item *own)
{
    (void)matmul;
    if (own->number >= EXPANDED_RING_ITEMS)
        await_turn();
    uint32_t earlier = ring_ends[RING_RESULTS].place.passed;
    uint32_t from = ring_advance(RING_RESULTS, EXPANDED_ITEM_BYTES);
    fence();
    if (!ring_is_filled(RING_RESULTS))
        column_flush();
    WAIT_UNTIL(ring_is_filled(RING_RESULTS));
    column_send(from, own->tiles * EXPANDED_TILE_BYTES, EXPANDED_ITEM_BYTES);
    mailbox->rings[RING_RESULTS].popped = earlier;
    if (own->number + 1 == EXPANDED_RING_ITEMS)
        column_flush();
}

void expand_move(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    await_step();
    for_each_own_item(&matmul, send_own);
    column_flush();
}

/* ---- Compute: a relay, in which unpack copies a tile's integers to Dst, math scales them and pack sends them ---- */

/* After the relay's places. As the scales are, they are there for each half of an item, so that the next half's can
 * be written while this one's tiles are still on their way. */
enum { FACTORS = DST_16_BIT_VIEW(RELAY_PLACES * DST_TILE) };

_Static_assert((int)RELAY_PLACES == (int)HALF_ITEM, "half an item is on its way at a time");

static uint32_t place_of(uint32_t tile)
{
    return tile % RELAY_PLACES * DST_TILE;
}

ALWAYS_INLINE void copy_half(uint32_t format, uint32_t tiles, uint32_t item, uint32_t first)
{
    unpack_weight_tile(first);
    relay_take();
    dst_origin(0);
    pass_scales(true, format, tiles, item, first);
    if (format == WEIGHTS_INT4_NESTED) {
        pass_minimums(true, first);
        pass_factors(true, item, FACTORS + first * DST_STRIP);
    }
    unpack_inputs_at((uintptr_t)constants->identity, FP32_AS_TF32);
    unpack_input_rows(0, FACE_SIDE + STRIP_ROWS);
    for (uint32_t tile = first, end = first + tiles_in_half(tiles, first); tile < end; tile++) {
        if (tile + 1 < end)
            unpack_weight_tile(tile + 1);
        if (tile > first)
            relay_take();
        dst_origin(place_of(tile));
        matrix_copy_tile(has_narrow_weights(format));
        stall_until_idle(IDLE_MATRIX);
        relay_hand_on();
    }
    matrix_release_inputs();
}

/* V4 and V5 become the scales of the even and odd columns of half a tile's outputs, and V6 and V7 their offsets. The
 * factor expects a shrunk code, in the integers' unit. */
ALWAYS_INLINE void load_nested_scales(uint32_t factor, uint32_t tile, uint32_t half)
{
    dst_origin(tile * DST_STRIP + half * DST_HALF);
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
        v_load_bf16(V4 + i, SCALES + i * ODD_COLUMNS);
        v_load_bf16(V6 + i, MINIMUMS + i * ODD_COLUMNS);
    }
    dst_origin(tile / HALF_ITEM * HALF_ITEM * DST_STRIP + half * DST_HALF);
    v_set_bits(V0, factor);
    v_set_bits(V1, factor + bits_of_power_of_two(INT4_UNIT_LOG2 + SHRINK_LOG2) - bits_of_power_of_two(0));
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
        v_load_fp16(V2, FACTORS + i * ODD_COLUMNS);
        v_load_fp16(V3, FACTORS + MINIMUM_FACTORS + i * ODD_COLUMNS);
        v_multiply(V4 + i, V4 + i, V2);
        v_multiply(V6 + i, V6 + i, V3);
        v_set(V2, 8);
        v_multiply_add_mode(V6 + i, V4 + i, V2, V6 + i, SFPMAD_NEGATE_ADDEND);
        v_multiply(V4 + i, V4 + i, V0);
        v_multiply(V6 + i, V6 + i, V1);
    }
}

/* The two faces of the tile at the origin that hold one half of its outputs. Each register is the first of two. */
ALWAYS_INLINE void scale_faces(uint32_t first_face, enum vector scales, bool has_offsets)
{
    UNROLLED_FOR (uint32_t quad = 0; quad < 2 * FACE_SIDE / QUAD_ROWS; quad++) {
        uint32_t at = first_face + quad / 4 * 2 * FACE_SIDE + quad % 4 * QUAD_ROWS;
        v_load(V0, at);
        v_load(V1, at + ODD_COLUMNS);
        v_multiply_add(V0, V0, scales, has_offsets ? V6 : V_ZERO);
        v_multiply_add(V1, V1, scales + 1, has_offsets ? V7 : V_ZERO);
        v_store(at, V0);
        v_store(at + ODD_COLUMNS, V1);
    }
}

ALWAYS_INLINE void scale_item(uint32_t format, uint32_t tiles, uint32_t factor)
{
    v_set_bits(V3, factor);
    for (uint32_t tile = 0; tile < tiles; tile++) {
        uint32_t place = place_of(tile);
        relay_take();
        for (uint32_t half = 0; format == WEIGHTS_INT4_NESTED && half < 2; half++) {
            load_nested_scales(factor, tile, half);
            dst_origin(place + half * FACE_SIDE);
            scale_faces(0, V4, true);
        }
        if (format != WEIGHTS_INT4_NESTED) {
            dst_origin(tile * DST_STRIP);
            if (is_quantised(format))
                FOR_EACH_PART (part)
                    v_load_fp16(V4 + part, SCALES + part_offset(part));
            FOR_EACH_PART (part)
                v_multiply(V4 + part, is_quantised(format) ? V4 + part : V_ONE, V3);
            dst_origin(place);
            scale_faces(0, V4, false);
            scale_faces(FACE_SIDE, V6, false);
        }
        stall_until_idle(IDLE_VECTOR);
        relay_hand_on();
    }
}

static void pack_item(uint32_t to, uint32_t tiles)
{
    pack_run_at(to);
    for (uint32_t tile = 0; tile < tiles; tile++) {
        relay_take();
        pack_run(place_of(tile), TILE_STRIPS, tile + 1 == tiles);
        stall_until_idle(IDLE_PACKER);
        relay_hand_on();
    }
}

ALWAYS_INLINE void expand_item(uint32_t format, bool is_whole, uint32_t tiles, uint32_t factor)
{
    tiles = is_whole ? ITEM_TILES : tiles;
    __attribute__((unused)) uint32_t to = open_result(EXPANDED_ITEM_BYTES); /* pack's alone */
    uint32_t item = take_block(RING_WEIGHTS, item_bytes(format, tiles));
    unpack_weights_at(item);
    UNROLLED_FOR (uint32_t first = 0; first < ITEM_TILES; first += HALF_ITEM)
        if (ON_UNPACK && first < tiles)
            copy_half(format, tiles, item, first);
    if (ON_MATH)
        scale_item(format, tiles, factor);
    if (ON_PACK)
        pack_item(to, tiles);
    for (; tiles < ITEM_TILES; tiles++)
        relay_pass(); /* so that the next item finds its scales' places free */
    close_result();
    give_back_after_turn(1 << RING_WEIGHTS);
}

static void expand_own(const struct matmul *matmul, const struct own_item *own)
{
    SPECIALISED(expand_item, matmul->format, own->tiles == ITEM_TILES, own->tiles,
                matmul->matrices[own->matrix].factor);
}

void expand_compute(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    pack_claim(FORMAT_BF16);
    dst_claim(UNIT_UNPACKER);
    unpack_weights_as(conversion_of(matmul.format));
    for_each_own_item(&matmul, expand_own);
    dst_origin(0);
    dst_claim(UNIT_PACKER);
}
