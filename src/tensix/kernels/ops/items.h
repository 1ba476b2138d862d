/* What the two matmuls share: how an item of weights is read, and where in Dst its scales go. */
#pragma once

#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/protocol/matmul.h"

/* In the 16-bit view, each row eight times over. The first two have a strip for each tile; the factors are one strip
 * each, and fill the gaps in INPUT_SUMS. */
enum {
    INPUT_SUMS = ITEM_TILES * DST_STRIP,
    SCALES = DST_16_BIT_VIEW(DST_ROWS - 2 * DST_TILE),
    MINIMUMS = DST_16_BIT_VIEW(DST_ROWS - DST_TILE),
    SCALE_FACTORS = DST_16_BIT_VIEW(INPUT_SUMS + DST_HALF),
    MINIMUM_FACTORS = SCALE_FACTORS + DST_16_BIT_VIEW(DST_STRIP),
};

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

/* Runs `function`, which is inline, with the format as a constant, and the tiles too if the item is whole. */
#define SPECIALISED(function, format, tiles, ...)                    \
    do {                                                             \
        if ((format) == WEIGHTS_INT4_NESTED)                         \
            function(WEIGHTS_INT4_NESTED, ITEM_TILES, __VA_ARGS__);  \
        else if ((format) == WEIGHTS_INT8 && (tiles) == ITEM_TILES)  \
            function(WEIGHTS_INT8, ITEM_TILES, __VA_ARGS__);         \
        else                                                         \
            function(MIN(format, WEIGHTS_INT4), tiles, __VA_ARGS__); \
    } while (0)

/* An item's scales go through source B in parts. Each part is for both unpack and math. */
enum { SCALE_PARTS = 5 };

ALWAYS_INLINE void pass_scales(uint32_t format, uint32_t tiles, uint32_t item, uint32_t part)
{
    _Static_assert(MINIMUMS == SCALES + ITEM_TILES * DST_STRIP, "the two are one run of rows");
    bool is_nested = format == WEIGHTS_INT4_NESTED;
    uint32_t scales = item + tiles * weight_tile_bytes(format);
    uint32_t rows = !is_quantised(format) ? 0 : (is_nested ? 4 : 2) * tiles;
    uint32_t first = part * STRIP_ROWS;
    if (first < rows) {
        if (part == 0)
            unpack_inputs_at(scales, is_nested ? AS_STORED(FORMAT_BFP8) : AS_STORED(FORMAT_FP16));
        unpack_rows_apart(first, MIN(rows - first, STRIP_ROWS));
        matrix_broadcast(SCALES + first * STRIP_ROWS, MIN(rows - first, STRIP_ROWS), DST_STRIP);
    } else if (is_nested) {
        unpack_inputs_at(scales + NESTED_EXPONENT_BYTES + tiles * TILE_SCALE_BYTES, AS_STORED(FORMAT_FP16));
        unpack_rows_apart(0, 4);
        matrix_broadcast(SCALE_FACTORS, 4, MINIMUM_FACTORS - SCALE_FACTORS);
    }
}

ALWAYS_INLINE void pass_scales_from(uint32_t format, uint32_t tiles, uint32_t item, uint32_t first_part)
{
    uint32_t parts = format == WEIGHTS_INT4_NESTED ? SCALE_PARTS : 2;
    UNROLLED_FOR (uint32_t part = first_part; part < parts; part++)
        pass_scales(format, tiles, item, part);
}
