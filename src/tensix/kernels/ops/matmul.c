/* The matmul of a narrow step. Weights stream past as they are stored: the matrix unit multiplies a strip of inputs by
 * an item's integers, tile by tile, and the vector unit scales the products and adds them up. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/ops/items.h"
#include "tensix/kernels/ops/ops.h"

/* In Dst, besides the scales: a strip for each tile of an item, and a tile for each matrix. */
enum { PRODUCTS = 0, SUMS = INPUT_SUMS + ITEM_TILES * DST_STRIP };

/* The input is gathered again for each output tile only if it does not fit the ring. */
static bool keeps_input(const struct matmul *matmul)
{
    return ring_holds(ring_ends[RING_BULK].ring, matmul->in_tiles * job_bytes(), ITEM_TILES * job_bytes());
}

/* Cores start at different items, so that they do not all gather from the same few at once. */
static uint32_t first_item(const struct matmul *matmul)
{
    return own_share(here.crew, matmul->out, matmul->out_tiles).first % items_in_stripe(matmul->in_tiles);
}

#define FOR_EACH_ITEM(item, matmul, first)                                                                     \
    for (uint32_t items_ = items_in_stripe((matmul)->in_tiles), left_ = items_, (item) = (first); left_-- > 0; \
         (item) = (item) + 1 < items_ ? (item) + 1 : 0)

static enum ring_id ring_of(const struct matmul *matmul, uint32_t index)
{
    return matmul->kept ? ring_of_stripe(matmul, index, own_share(here.crew, matmul->out, matmul->out_tiles).count)
                        : RING_WEIGHTS;
}

void matmul_fetch(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles) {
        enum ring_id ring = ring_of(&matmul, index);
        FOR_EACH_ITEM (item, &matmul, first_item(&matmul))
            for (uint32_t matrix = 0; matrix < matrix_count(&matmul); matrix++)
                fetch_item(ring, &matmul, matrix, tile, item);
    }
}

/* A block for each item: its tiles' first strips, then their second, and so on. */
static void feed_input(const struct matmul *matmul)
{
    uint32_t first = first_item(matmul);
    struct tile_walk start = tile_walk_from(matmul->in, 0);
    struct tile_walk walk = tile_walk_from(matmul->in, first * ITEM_TILES);
    await_turn();
    FOR_EACH_ITEM (item, matmul, first) {
        if (item == 0)
            walk = start;
        uint32_t tiles = tiles_in_item(matmul->in_tiles, item);
        uint32_t to = feed_open(RING_BULK, tiles * job_bytes());
        for (uint32_t strip = 1; strip < job.strips; strip++) {
            struct tile_walk later = walk;
            later.address += strip * STRIP_BYTES;
            feed_tiles(&later, tiles, to + strip * tiles * STRIP_BYTES, STRIP_BYTES);
        }
        feed_part_of(matmul->in_tiles, &walk, tiles, to, STRIP_BYTES);
        feed_close(RING_BULK);
    }
}

void matmul_move(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles) {
        if (index == 0 || !keeps_input(&matmul))
            feed_input(&matmul);
        if (matmul.ending == ENDING_ADD)
            feed_tile(matmul.addend, tile);
    }
}

/* ---- Multiplying a strip of inputs by an item. Source B holds four of their tiles at a time. ---- */

enum { HALF_ITEM = ITEM_TILES / 2 };

ALWAYS_INLINE void unpack_minus_eights(void)
{
    unpack_weights_at((uintptr_t)constants->minus_eights);
    unpack_weight_rows(0, FACE_SIDE, UNPACR_HAND_OVER);
}

/* In this order the unpackers are ahead of the matrix unit wherever the source registers have room. */
ALWAYS_INLINE void unpack_item(uint32_t format, uint32_t tiles, uint32_t item, uint32_t inputs)
{
    unpack_inputs_at(inputs, FP32_TO(FORMAT_TF32));
    unpack_input_rows(0, MIN(tiles, HALF_ITEM) * DST_STRIP);
    if (format == WEIGHTS_INT4_NESTED)
        unpack_minus_eights();
    unpack_weights_at(item);
    UNROLLED_FOR (uint32_t tile = 0; tile < ITEM_TILES; tile++) {
        if (tile < tiles)
            unpack_weight_tile(tile);
        if (tile == 0 && tiles > HALF_ITEM)
            unpack_input_rows(HALF_ITEM * DST_STRIP, (tiles - HALF_ITEM) * DST_STRIP);
        if (tile == HALF_ITEM + 1)
            pass_scales(format, tiles, item, 0);
    }
    if (format == WEIGHTS_INT4_NESTED)
        unpack_minus_eights();
    pass_scales_from(format, tiles, item, 1);
}

/* Unquantised tiles need no scales, and so share one product. */
ALWAYS_INLINE void multiply_item(uint32_t format, uint32_t tiles)
{
    if (format == WEIGHTS_INT4_NESTED)
        matrix_multiply_all_by_face(INPUT_SUMS);
    for (uint32_t tile = 0; tile < tiles; tile++) {
        if (tile == HALF_ITEM)
            matrix_release_inputs();
        dst_origin(PRODUCTS + (is_quantised(format) ? tile * DST_STRIP : 0));
        if (has_narrow_weights(format))
            matrix_multiply_tile(2);
        else
            matrix_multiply_tile(4);
    }
    dst_origin(0);
    if (format == WEIGHTS_INT4_NESTED)
        matrix_multiply_all_by_face(INPUT_SUMS + HALF_ITEM * DST_STRIP);
    matrix_release_inputs();
    pass_scales_from(format, tiles, 0, 0);
}

/* ---- Folding an item's products into a quad of sums. Each product is left at zero. ---- */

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

ALWAYS_INLINE void fold_plain(uint32_t sums, uint32_t factor)
{
    v_load_quad(V4, PRODUCTS);
    FOR_EACH_PART (part)
        v_store(PRODUCTS + part_offset(part), V_ZERO);
    add_to_sums(sums, factor, 0, QUAD_PARTS);
}

ALWAYS_INLINE void fold_scaled(uint32_t sums, uint32_t factor, uint32_t tiles)
{
    UNROLLED_FOR (uint32_t tile = 0; tile < ITEM_TILES; tile++) {
        if (tile > 0 && tile >= tiles)
            break;
        FOR_EACH_PART (part) {
            uint32_t at = tile * DST_STRIP + part_offset(part);
            v_load(V0, PRODUCTS + at);
            v_load_fp16(V1, SCALES + at);
            v_store(PRODUCTS + at, V_ZERO);
            v_multiply_add(V4 + part, V0, V1, tile == 0 ? V_ZERO : V4 + part);
        }
    }
    add_to_sums(sums, factor, 0, QUAD_PARTS);
}

/* With s = -8 times a tile's sum of inputs, its share is scale_factor * scale * (product - s) +
 * minimum_factor * minimum * s / 8. The two terms take twice the registers, so this does half a quad. */
ALWAYS_INLINE void fold_nested_half(uint32_t rows, uint32_t sums, uint32_t factor, uint32_t first_part)
{
    dst_origin(rows);
    UNROLLED_FOR (uint32_t tile = 0; tile < ITEM_TILES; tile++) {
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
    v_set(V0, 0.125F);
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
        v_load_fp16(V3, MINIMUM_FACTORS + part_offset(first_part + i));
        v_multiply(V6 + i, V6 + i, V3);
        v_load_fp16(V2, SCALE_FACTORS + part_offset(first_part + i));
        v_multiply(V4 + i, V4 + i, V2);
    }
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++)
        v_multiply_add(V4 + i, V6 + i, V0, V4 + i);
    add_to_sums(sums, factor, first_part, 2);
}

ALWAYS_INLINE void fold_item(uint32_t format, uint32_t tiles, uint32_t quads, uint32_t sums, uint32_t factor)
{
    for (uint32_t rows = 0; rows < quads * QUAD_ROWS; rows += QUAD_ROWS) {
        if (format == WEIGHTS_INT4_NESTED) {
            fold_nested_half(rows, sums + rows, factor, 0);
            fold_nested_half(rows, sums + rows, factor, 2);
            continue;
        }
        dst_origin(rows);
        if (is_quantised(format))
            fold_scaled(sums + rows, factor, tiles);
        else
            fold_plain(sums + rows, factor);
    }
    dst_origin(0);
}

ALWAYS_INLINE void add_item(uint32_t format, uint32_t tiles, uint32_t item, uint32_t inputs, uint32_t sums,
                            uint32_t factor)
{
    for (uint32_t quad = 0; quad < job.quads; quad += 2, inputs += tiles * STRIP_BYTES, sums += DST_STRIP) {
        if (ON_UNPACK)
            unpack_item(format, tiles, item, inputs);
        if (ON_MATH) {
            multiply_item(format, tiles);
            dst_switch_units();
            fold_item(format, tiles, MIN(job.quads - quad, 2), sums, factor);
            dst_switch_units();
        }
    }
}

static void multiply_stripe(const struct matmul *matmul, enum ring_id ring, bool keeps_input)
{
    uint32_t format = matmul->format;
    uint32_t matrices = matrix_count(matmul);
    for (uint32_t matrix = 0; matrix < matrices; matrix++)
        dst_clear(SUMS + matrix * DST_TILE, job.strips);
    matrix_claim(PATTERN_TILES);
    unpack_weights_as(conversion_of(format));
    FOR_EACH_ITEM (index, matmul, first_item(matmul)) {
        uint32_t tiles = tiles_in_item(matmul->in_tiles, index);
        uint32_t inputs = take_block(RING_BULK, tiles * job_bytes());
        for (uint32_t matrix = 0; matrix < matrices; matrix++) {
            uint32_t item = take_block(ring, item_bytes(format, tiles));
            SPECIALISED(add_item, format, tiles, item, inputs, SUMS + matrix * DST_TILE,
                        matmul->matrices[matrix].factor);
        }
        give_back(1U << ring | !keeps_input << RING_BULK);
    }
}

void matmul_compute(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    struct ring_place input = ring_ends[RING_BULK].place;
    bool keeps = keeps_input(&matmul);
    dst_clear(PRODUCTS, matmul.format == WEIGHTS_INT4_NESTED ? 2 * ITEM_TILES
                        : is_quantised(matmul.format)        ? ITEM_TILES
                                                             : 1);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles) {
        if (keeps)
            ring_ends[RING_BULK].place = input;
        multiply_stripe(&matmul, ring_of(&matmul, index), keeps);
        if (matmul.ending == ENDING_ADD) {
            take_fed_tile(SUMS + DST_TILE);
            dst_add(SUMS, SUMS + DST_TILE, job.quads);
        }
        if (matmul.ending == ENDING_SWIGLU)
            dst_swiglu(SUMS, SUMS + DST_TILE, job.quads);
        put_tile(matmul.out, index, SUMS);
    }
    give_back(1 << RING_BULK);
}
