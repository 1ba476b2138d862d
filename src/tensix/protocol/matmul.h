/* DO_MATMUL: out = scale * in x weights. A core works out its own output tiles whole, so no sum crosses cores.
 *
 * It takes them PASS_TILES at a time. A pass has one weight item for each input tile: the weight tiles that join it
 * to the pass's outputs, then, for the quantised formats, 32 fp16 scales for each of those tiles. */
#pragma once

#include "tensix/protocol/descriptor.h"

enum weight_format {
    WEIGHTS_FP32,
    WEIGHTS_BF16,
    WEIGHTS_INT8, /* sign and magnitude; minus zero is -128 */
    WEIGHTS_INT4, /* sign and magnitude, low nibble first; minus zero is -8 */
    WEIGHT_FORMAT_COUNT,
};

enum { PASS_TILES = 4, TILE_SCALE_BYTES = TILE_SIDE * 2 };

/* The unpacker reads minus zero as -2^128, whatever the exponent. Integers are therefore given the top exponent,
 * which puts that code one step below the others, and the input is scaled down first so that products stay finite. */
enum {
    INTEGER_EXPONENT = 254,
    INT8_UNIT_LOG2 = 121, /* what a code of 1 then stands for */
    INT4_UNIT_LOG2 = 125,
    INTEGER_INPUT_LOG2 = -64,
};

struct matmul {
    struct value out, in;
    uint32_t out_tiles, in_tiles;
    uint32_t format, weights;
    uint32_t block_bytes; /* of the ring that the weights were packed for */
    uint32_t scale;       /* fp32 */
};

DESCRIPTOR_CODEC(matmul)

static inline bool is_quantised(uint32_t format)
{
    return format == WEIGHTS_INT8 || format == WEIGHTS_INT4;
}

/* One weight tile, without its scales. */
static inline uint32_t weight_tile_bytes(uint32_t format)
{
    static const uint8_t bits[WEIGHT_FORMAT_COUNT] = {
        [WEIGHTS_FP32] = 32,
        [WEIGHTS_BF16] = 16,
        [WEIGHTS_INT8] = 8,
        [WEIGHTS_INT4] = 4,
    };
    return bits[format] * (TILE_VALUES / 8);
}

static inline uint32_t pass_tiles(uint32_t own_tiles, uint32_t pass)
{
    return MIN(own_tiles - pass * PASS_TILES, PASS_TILES);
}

static inline struct weight_stream matmul_weights(const struct matmul *matmul, uint32_t own_tiles)
{
    uint32_t tile_bytes = weight_tile_bytes(matmul->format) + (is_quantised(matmul->format) ? TILE_SCALE_BYTES : 0);
    uint32_t passes = DIV_UP(own_tiles, PASS_TILES);
    return (struct weight_stream){matmul->weights, passes, matmul->in_tiles, PASS_TILES * tile_bytes,
                                  pass_tiles(own_tiles, passes - 1) * tile_bytes};
}

static inline enum refusal matmul_check(const struct core_layout *layout, struct matmul matmul)
{
    REQUIRE(matmul.format < WEIGHT_FORMAT_COUNT, REFUSED_FLAG);
    REQUIRE(matmul.block_bytes == layout->rings[RING_WEIGHTS].page_bytes, REFUSED_BLOCK_SIZE);
    CHECK(value_check(layout, matmul.out, matmul.out_tiles));
    CHECK(value_check(layout, matmul.in, matmul.in_tiles));
    return weight_stream_check(layout, matmul_weights(&matmul, own_share(layout, matmul.out, matmul.out_tiles).count));
}
