/* What the two matmuls share: how an item of weights is read, and where in Dst its scales go. */
#pragma once

#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/protocol/matmul.h"

/* Source B holds the inputs, or the scales, of half an item. */
enum { HALF_ITEM = ITEM_TILES / 2 };

/* In the 16-bit view, each row eight times over. The first two have a strip for each tile; the factors are one strip
 * each, and fill gaps in the second half of INPUT_SUMS. */
enum {
    INPUT_SUMS = ITEM_TILES * DST_STRIP,
    SCALES = DST_16_BIT_VIEW(DST_ROWS - 2 * DST_TILE),
    MINIMUMS = DST_16_BIT_VIEW(DST_ROWS - DST_TILE),
    SCALE_FACTORS = DST_16_BIT_VIEW(INPUT_SUMS + HALF_ITEM * DST_STRIP + DST_HALF),
    MINIMUM_FACTORS = SCALE_FACTORS + DST_16_BIT_VIEW(DST_STRIP),
};

/* Of the half that starts with tile `first`. */
ALWAYS_INLINE uint32_t tiles_in_half(uint32_t tiles, uint32_t first)
{
    return MIN(tiles - MIN(first, tiles), HALF_ITEM);
}

static inline bool has_narrow_weights(uint32_t format)
{
    return format >= WEIGHTS_INT4;
}

static inline void fetch_item(enum ring_id ring, const struct matmul *matmul, uint32_t matrix, uint32_t stripe,
                              uint32_t item)
{
    fetch(ring, matmul->matrices[matrix].stripes, stripe, stripe_bytes(matmul->format, matmul->in_tiles),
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

/* ---- Half an item's scales, through source B into Dst. Each function is for both unpack and math. ---- */

ALWAYS_INLINE void pass_scales(uint32_t format, uint32_t tiles, uint32_t item, uint32_t first)
{
    uint32_t rows = 2 * tiles_in_half(tiles, first);
    if (!is_quantised(format) || rows == 0)
        return;
    unpack_inputs_at(item + tiles * weight_tile_bytes(format),
                     format == WEIGHTS_INT4_NESTED ? AS_STORED(FORMAT_BFP8) : AS_STORED(FORMAT_FP16));
    unpack_rows_apart(2 * first, rows);
    matrix_broadcast(SCALES + first * DST_STRIP, rows, DST_STRIP);
}

/* Straight after the scales. The factors come with the second half. */
ALWAYS_INLINE void pass_minimums(uint32_t format, uint32_t item, uint32_t first)
{
    if (format != WEIGHTS_INT4_NESTED)
        return;
    unpack_rows_apart(2 * (ITEM_TILES + first), 2 * HALF_ITEM);
    matrix_broadcast(MINIMUMS + first * DST_STRIP, 2 * HALF_ITEM, DST_STRIP);
    if (first == 0)
        return;
    unpack_inputs_at(item + item_bytes(format, ITEM_TILES) - 2 * TILE_SCALE_BYTES, AS_STORED(FORMAT_FP16));
    unpack_rows_apart(0, 4);
    matrix_broadcast(SCALE_FACTORS, 4, MINIMUM_FACTORS - SCALE_FACTORS);
}
