/* What the matmuls share: how an item of weights is read, and where in Dst its scales go. */
#pragma once

#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/protocol/matmul.h"

/* Source B holds the inputs, or the scales, of half an item. */
enum { HALF_ITEM = ITEM_TILES / 2 };

/* In the 16-bit view, each row eight times over: a strip for each tile. */
enum { SCALES = DST_16_BIT_VIEW(DST_ROWS - 2 * DST_TILE), MINIMUMS = DST_16_BIT_VIEW(DST_ROWS - DST_TILE) };

/* From where the scales' factors go to the minimums'. Each takes a strip of that view. */
enum { MINIMUM_FACTORS = DST_16_BIT_VIEW(DST_STRIP) };

/* Of the half that starts with tile `first`. */
ALWAYS_INLINE uint32_t tiles_in_half(uint32_t tiles, uint32_t first)
{
    return MIN(tiles - MIN(first, tiles), HALF_ITEM);
}

static inline bool has_narrow_weights(uint32_t format)
{
    return format >= WEIGHTS_INT4;
}

#define FOR_EACH_ITEM(item, matmul, first)                                                                     \
    for (uint32_t items_ = items_in_stripe((matmul)->in_tiles), left_ = items_, (item) = (first); left_-- > 0; \
         (item) = (item) + 1 < items_ ? (item) + 1 : 0)

/* Of the input that goes with an item. */
static inline uint32_t input_bytes(const struct matmul *matmul, uint32_t tiles)
{
    return bytes_in_form(matmul->in.form, tiles * job_bytes());
}

/* The input is gathered again for each stripe, or pass, only if it does not fit the ring. */
static inline bool keeps_input(const struct matmul *matmul)
{
    return ring_holds(ring_ends[RING_BULK].ring, input_bytes(matmul, matmul->in_tiles),
                      input_bytes(matmul, ITEM_TILES));
}

static inline struct extent item_extent(const struct matmul *matmul, uint32_t matrix, uint32_t stripe, uint32_t item)
{
    return extent_of(matmul->matrices[matrix].stripes, stripe, stripe_bytes(matmul->format, matmul->in_tiles),
                     item * item_bytes(matmul->format, ITEM_TILES),
                     item_bytes(matmul->format, tiles_in_item(matmul->in_tiles, item)));
}

static inline struct conversion conversion_of(uint32_t format)
{
    return format == WEIGHTS_FP32   ? FP32_TO(FORMAT_TF32)
           : format == WEIGHTS_BF16 ? AS_STORED(FORMAT_BF16)
           : format == WEIGHTS_INT8 ? AS_STORED(FORMAT_BFP8)
                                    : AS_STORED(FORMAT_BFP4);
}

/* Runs `function`, which is inline, with constants for the commonest formats and for whether items are whole. */
#define SPECIALISED(function, format, is_whole, ...)                 \
    do {                                                             \
        if ((format) == WEIGHTS_INT4_NESTED)                         \
            function(WEIGHTS_INT4_NESTED, true, __VA_ARGS__);        \
        else if ((format) == WEIGHTS_INT8 && (is_whole))             \
            function(WEIGHTS_INT8, true, __VA_ARGS__);               \
        else                                                         \
            function(MIN(format, WEIGHTS_INT4), false, __VA_ARGS__); \
    } while (0)

/* ---- Half an item's scales, through source B into Dst. Each function is for unpack, and for the processor that
 * `drives` the matrix unit. ---- */

ALWAYS_INLINE void pass_rows(bool drives, uint32_t first_row, uint32_t rows, uint32_t dst, uint32_t pair_stride)
{
    unpack_rows_apart(first_row, rows);
    if (drives)
        matrix_broadcast(dst, rows, pair_stride);
}

ALWAYS_INLINE void pass_scales(bool drives, uint32_t format, uint32_t tiles, uint32_t item, uint32_t first)
{
    if (!is_quantised(format))
        return;
    unpack_inputs_at(item + tiles * weight_tile_bytes(format),
                     format == WEIGHTS_INT4_NESTED ? STORED_BFP8 : STORED_FP16);
    pass_rows(drives, 2 * first, 2 * tiles_in_half(tiles, first), SCALES + first * DST_STRIP, DST_STRIP);
}

/* Straight after the scales of a nested item. */
ALWAYS_INLINE void pass_minimums(bool drives, uint32_t first)
{
    pass_rows(drives, 2 * (ITEM_TILES + first), 2 * HALF_ITEM, MINIMUMS + first * DST_STRIP, DST_STRIP);
}

ALWAYS_INLINE void pass_factors(bool drives, uint32_t item, uint32_t dst)
{
    unpack_inputs_at(item + item_bytes(WEIGHTS_INT4_NESTED, ITEM_TILES) - 2 * TILE_SCALE_BYTES, STORED_FP16);
    pass_rows(drives, 0, 4, dst, MINIMUM_FACTORS);
}
