#include "tensix/kernels/ops/streamed.h"

#include "tensix/kernels/feed.h"

/* In Dst, besides the scales and the sums: twice a strip for each tile of an item. The input sums use only left
 * halves, and a nested item's factors go in two of the gaps. */
enum {
    PRODUCTS = 0,
    INPUT_SUMS = ITEM_TILES * DST_STRIP,
    FACTORS = DST_16_BIT_VIEW(INPUT_SUMS + HALF_ITEM * DST_STRIP + DST_HALF),
};

#define FOR_EACH_BIT(bit, mask)                                                                        \
    for (uint32_t left_bits_ = (mask), (bit); left_bits_ && ((bit) = __builtin_ctz(left_bits_), true); \
         left_bits_ &= left_bits_ - 1)

/* A block for each item: its tiles' first strips, then their second, and so on. */
void stream_feed(const struct matmul *matmul, struct stream stream, struct value in)
{
    struct tile_walk start = tile_walk_from(in, 0);
    struct tile_walk walk = tile_walk_from(in, stream.first_item * ITEM_TILES);
    await_turn();
    FOR_EACH_ITEM (item, matmul, stream.first_item) {
        if (item == 0)
            walk = start;
        uint32_t tiles = tiles_in_item(matmul->in_tiles, item);
        uint32_t to = feed_open(RING_BULK, tiles * job_bytes());
        FOR_EACH_BIT (strip, stream.strips & ~1U) {
            struct tile_walk later = walk;
            later.address += strip * STRIP_BYTES;
            feed_tiles(&later, tiles, to + strip * tiles * STRIP_BYTES, STRIP_BYTES);
        }
        feed_live_rows(&walk, tiles, to, STRIP_BYTES); /* even if it is not multiplied, to move the walk on */
        feed_close(RING_BULK);
    }
}

/* ---- Multiplying a strip of inputs by the half of an item that starts with tile `first` ---- */

/* A face of them: an item's exponents, twice over. */
ALWAYS_INLINE void unpack_minus_eights(void)
{
    _Static_assert(2 * NESTED_EXPONENT_BYTES == FACE_VALUES / 2, "they are half a face");
    unpack_half_face_twice(ITEM_TILES * TILE_ROWS);
}

ALWAYS_INLINE void pass_nested(uint32_t format, uint32_t item, uint32_t first)
{
    if (format != WEIGHTS_INT4_NESTED)
        return;
    pass_minimums(ON_MATH, first);
    if (first > 0)
        pass_factors(ON_MATH, item, FACTORS);
}

/* Source A takes a tile at a time. Whole items of 8-bit weights go astride their tiles, in one part more. */
ALWAYS_INLINE void unpack_part(bool is_astride, uint32_t first, uint32_t part)
{
    uint32_t start = (first + part) * TILE_ROWS - (is_astride && part > 0 ? TILE_ROWS / 2 : 0);
    unpack_weight_rows(start, is_astride && part % HALF_ITEM == 0 ? TILE_ROWS / 2 : TILE_ROWS, UNPACR_HAND_OVER);
}

/* In this order the unpackers are ahead of the matrix unit wherever the source registers have room. */
ALWAYS_INLINE void unpack_half(uint32_t format, bool is_astride, uint32_t tiles, uint32_t item, uint32_t inputs,
                               uint32_t first)
{
    uint32_t count = tiles_in_half(tiles, first);
    pass_scales(ON_MATH, format, tiles, item, first);
    if (first == 0)
        unpack_weights_at(item);
    unpack_part(is_astride, first, 0);
    pass_nested(format, item, first);
    unpack_inputs_at(inputs, FP32_AS_TF32);
    if (job.quads == 1)
        unpack_from_halves(first * DST_STRIP, QUAD_ROWS, 2 * count);
    else
        unpack_input_rows(first * DST_STRIP, count * DST_STRIP);
    UNROLLED_FOR (uint32_t part = 1; part <= HALF_ITEM; part++)
        if (part < count + is_astride)
            unpack_part(is_astride, first, part);
    if (format == WEIGHTS_INT4_NESTED)
        unpack_minus_eights();
}

/* Unquantised tiles need no scales, and so share one product. */
ALWAYS_INLINE void multiply_half(uint32_t format, bool is_astride, uint32_t tiles, uint32_t first)
{
    pass_scales(ON_MATH, format, tiles, 0, first);
    pass_nested(format, 0, first);
    if (is_astride) {
        UNROLLED_FOR (uint32_t part = 0; part <= HALF_ITEM; part++)
            matrix_multiply_astride(PRODUCTS + (first + MAX(part, 1) - 1) * DST_STRIP, part % HALF_ITEM ? 2 : 1);
    }
    for (uint32_t tile = 0; !is_astride && tile < tiles_in_half(tiles, first); tile++) {
        dst_origin(PRODUCTS + (first + (is_quantised(format) ? tile : 0)) * DST_STRIP);
        if (has_narrow_weights(format))
            matrix_multiply_tile(2);
        else
            matrix_multiply_tile(4);
    }
    dst_origin(0);
    if (format == WEIGHTS_INT4_NESTED)
        matrix_multiply_all_by_face(INPUT_SUMS + first * DST_STRIP);
    matrix_release_inputs();
}

/* ---- Folding those products into a quad of sums. Each product is left at zero. ---- */

/* Some of the sums' parts += V4 and on, times the factor. */
ALWAYS_INLINE void add_to_sums(uint32_t sums, uint32_t factor, uint32_t first_part, uint32_t parts)
{
    dst_origin(sums);
    v_set_bits(V0, factor);
    UNROLLED_FOR (uint32_t i = 0; i < parts; i++) {
        v_load(V1, part_offset(first_part + i));
        v_multiply_add(V4 + i, V4 + i, V0, V1);
    }
    UNROLLED_FOR (uint32_t i = 0; i < parts; i++)
        v_store(part_offset(first_part + i), V4 + i);
}

ALWAYS_INLINE void fold_plain(uint32_t sums, uint32_t factor, uint32_t first)
{
    v_load_quad(V4, PRODUCTS + first * DST_STRIP);
    FOR_EACH_PART (part)
        v_store(PRODUCTS + first * DST_STRIP + part_offset(part), V_ZERO);
    add_to_sums(sums, factor, 0, QUAD_PARTS);
}

ALWAYS_INLINE void fold_scaled(uint32_t sums, uint32_t factor, uint32_t first, uint32_t count)
{
    UNROLLED_FOR (uint32_t tile = 0; tile < HALF_ITEM; tile++) {
        if (tile > 0 && tile >= count)
            break;
        FOR_EACH_PART (part) {
            uint32_t at = (first + tile) * DST_STRIP + part_offset(part);
            v_load(V0, PRODUCTS + at);
            v_load_fp16(V1, SCALES + at);
            v_store(PRODUCTS + at, V_ZERO);
            v_multiply_add(V4 + part, V0, V1, tile == 0 ? V_ZERO : V4 + part);
        }
    }
    add_to_sums(sums, factor, 0, QUAD_PARTS);
}

/* Where V4 to V7 wait for an item's second half: the gaps in the first half of INPUT_SUMS. */
ALWAYS_INLINE uint32_t carried(uint32_t first_part, uint32_t i)
{
    return INPUT_SUMS + (first_part + i / 2) * DST_STRIP + DST_HALF + i % 2 * ODD_COLUMNS;
}

/* With s = -8 times a tile's sum of inputs, its share is scale_factor * scale * (product - s) +
 * minimum_factor * minimum * s / 8. The two terms take twice the registers, so this does two parts of a quad. */
ALWAYS_INLINE void fold_nested(uint32_t sums, uint32_t factor, uint32_t first, uint32_t first_part)
{
    if (first > 0)
        UNROLLED_FOR (uint32_t i = 0; i < 4; i++)
            v_load(V4 + i, carried(first_part, i));
    UNROLLED_FOR (uint32_t tile = first; tile < first + HALF_ITEM; tile++) {
        v_load(V1, INPUT_SUMS + tile * DST_STRIP);
        if (first_part > 0)
            v_store(INPUT_SUMS + tile * DST_STRIP, V_ZERO);
        UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
            uint32_t at = tile * DST_STRIP + part_offset(first_part + i);
            v_load(V0, PRODUCTS + at);
            v_store(PRODUCTS + at, V_ZERO);
            v_subtract(V0, V0, V1);
            v_load_bf16(V2, SCALES + at);
            v_load_bf16(V3, MINIMUMS + at);
            v_multiply_add(V4 + i, V0, V2, tile == 0 ? V_ZERO : V4 + i);
            v_multiply_add(V6 + i, V1, V3, tile == 0 ? V_ZERO : V6 + i);
        }
    }
    if (first == 0) {
        UNROLLED_FOR (uint32_t i = 0; i < 4; i++)
            v_store(carried(first_part, i), V4 + i);
        return;
    }
    v_set(V0, 0.125F);
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
        v_load_fp16(V3, FACTORS + MINIMUM_FACTORS + part_offset(first_part + i));
        v_multiply(V6 + i, V6 + i, V3);
        v_load_fp16(V2, FACTORS + part_offset(first_part + i));
        v_multiply(V4 + i, V4 + i, V2);
    }
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++)
        v_multiply_add(V4 + i, V6 + i, V0, V4 + i);
    add_to_sums(sums, factor, first_part, 2);
}

ALWAYS_INLINE void fold_half(uint32_t format, uint32_t tiles, uint32_t first, uint32_t quads, uint32_t sums,
                             uint32_t factor)
{
    for (uint32_t rows = 0; rows < quads * QUAD_ROWS; rows += QUAD_ROWS) {
        dst_origin(rows);
        if (format == WEIGHTS_INT4_NESTED) {
            fold_nested(sums + rows, factor, first, 0);
            dst_origin(rows);
            fold_nested(sums + rows, factor, first, 2);
        } else if (is_quantised(format)) {
            fold_scaled(sums + rows, factor, first, tiles_in_half(tiles, first));
        } else {
            fold_plain(sums + rows, factor, first);
        }
    }
    dst_origin(0);
}

/* Each half of an item is a turn, even one with no tiles, so that a half's part of Dst is free when its turn comes. */
ALWAYS_INLINE void add_strip(uint32_t format, bool is_astride, uint32_t tiles, uint32_t item, uint32_t inputs,
                             uint32_t sums, uint32_t factor)
{
    UNROLLED_FOR (uint32_t first = 0; first < ITEM_TILES; first += HALF_ITEM) {
        turn_begin();
        if (first < tiles && ON_UNPACK)
            unpack_half(format, is_astride, tiles, item, inputs, first);
        if (first < tiles && ON_MATH)
            multiply_half(format, is_astride, tiles, first);
        if (first < tiles && ON_PACK)
            fold_half(format, tiles, first, MIN(job.quads, 2), sums, factor);
        turn_end_once_idle();
    }
}

/* Between items the unpackers have only what is queued, so this loop is kept short. */
ALWAYS_INLINE void add_items(uint32_t format, bool are_whole, const struct matmul *matmul, struct stream stream)
{
    uint32_t matrices = matrix_count(matmul), bytes = job_bytes();
    bool is_astride = format == WEIGHTS_INT8 && are_whole;
    matrix_claim(is_astride ? PATTERN_ASTRIDE : PATTERN_TILES);
    FOR_EACH_ITEM (index, matmul, stream.first_item) {
        uint32_t tiles = are_whole ? ITEM_TILES : tiles_in_item(matmul->in_tiles, index);
        uint32_t inputs = take_block(RING_BULK, tiles * bytes);
        for (uint32_t matrix = 0; matrix < matrices; matrix++) {
            uint32_t item = take_block(stream.ring, item_bytes(format, tiles));
            FOR_EACH_BIT (strip, stream.strips)
                add_strip(format, is_astride, tiles, item, inputs + strip * tiles * STRIP_BYTES,
                          SUMS + matrix * DST_TILE + strip * DST_STRIP, matmul->matrices[matrix].factor);
        }
        give_back_after_turn(1U << stream.ring | !stream.keeps_input << RING_BULK);
    }
}

void stream_start(const struct matmul *matmul)
{
    dst_clear(PRODUCTS, matmul->format == WEIGHTS_INT4_NESTED ? 2 * ITEM_TILES : ITEM_TILES);
}

void stream_clear_sums(const struct matmul *matmul)
{
    for (uint32_t matrix = 0; matrix < matrix_count(matmul); matrix++)
        dst_clear(SUMS + matrix * DST_TILE, job.strips);
}

void stream_add(const struct matmul *matmul, struct stream stream)
{
    unpack_weights_as(conversion_of(matmul->format));
    SPECIALISED(add_items, matmul->format, matmul->in_tiles % ITEM_TILES == 0, matmul, stream);
}

void stream_end_sums(const struct matmul *matmul)
{
    dst_claim(UNIT_PACKER);
    if (matmul->ending == ENDING_ADD) {
        take_fed_tile(SUMS + DST_TILE);
        dst_add(SUMS, SUMS + DST_TILE, job.quads);
    }
    if (matmul->ending == ENDING_SWIGLU && vector_claim())
        v_swiglu(SUMS, SUMS + DST_TILE, job.quads);
}
