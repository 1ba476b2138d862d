/* A matmul's weights in DRAM. A stripe is a run of items, and an item is up to eight tiles and then their scales:
 *
 *   INT8, INT4     32 fp16 scales for each tile
 *   INT4_NESTED    as block floats, 32 bytes of scale for each tile and then 32 of minimum; 32 fp16 factors for either.
 *                  A weight is scale_factor * scale * (code + 8) - minimum_factor * minimum, as in GGUF's Q4_K. */
#pragma once

#include "tensix/protocol/descriptor.h"

/* Integers are sign and magnitude, low nibble first. Minus zero is -128 or -8. */
enum weight_format { WEIGHTS_FP32, WEIGHTS_BF16, WEIGHTS_INT8, WEIGHTS_INT4, WEIGHTS_INT4_NESTED, WEIGHT_FORMAT_COUNT };

enum {
    ITEM_TILES = 8,
    TILE_SCALE_BYTES = TILE_SIDE * 2,
    NESTED_EXPONENT_BYTES = 64, /* all BYTE_EXPONENT; ttsim cannot force the second unpacker's */
    NESTED_EXTRA_BYTES = NESTED_EXPONENT_BYTES + 2 * TILE_SCALE_BYTES,
};

/* The unpacker reads minus zero as -2^128, whatever the exponent. Integers are therefore given the top exponent,
 * which puts that code one step below the others, and inputs are shrunk so that products stay finite. */
enum {
    INTEGER_EXPONENT = 254,
    INT8_UNIT_LOG2 = 121, /* what a code of 1 then stands for */
    INT4_UNIT_LOG2 = 125,

    /* As an exponent, this makes a byte of scale stand for eight times itself. As two 4-bit weights it is -8 twice,
     * and the matmul reads the exponents as that too, to sum its inputs. */
    BYTE_EXPONENT = 0x88,
    BYTE_UNIT_LOG2 = 3,
};

struct matrix {
    struct stripes stripes;
    uint32_t factor; /* fp32: undoes the shrinking of the input, the integers' exponent and any shift of the scales */
};

static inline bool is_quantised(uint32_t format)
{
    return format >= WEIGHTS_INT8;
}

/* One tile, without its scales. */
static inline uint32_t weight_tile_bytes(uint32_t format)
{
    return TILE_VALUES * sizeof(uint32_t) >> MIN(format, WEIGHTS_INT4);
}

static inline uint32_t item_bytes(uint32_t format, uint32_t tiles)
{
    return tiles * (weight_tile_bytes(format) + (is_quantised(format) ? TILE_SCALE_BYTES : 0)) +
           (format == WEIGHTS_INT4_NESTED && tiles > 0 ? NESTED_EXTRA_BYTES : 0);
}

static inline uint32_t items_in_stripe(uint32_t in_tiles)
{
    return DIV_UP(in_tiles, ITEM_TILES);
}

static inline uint32_t tiles_in_item(uint32_t in_tiles, uint32_t item)
{
    return MIN(in_tiles - item * ITEM_TILES, ITEM_TILES);
}

static inline uint32_t stripe_bytes(uint32_t format, uint32_t in_tiles)
{
    return in_tiles / ITEM_TILES * item_bytes(format, ITEM_TILES) + item_bytes(format, in_tiles % ITEM_TILES);
}
