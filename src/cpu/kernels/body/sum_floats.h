/* A tile's sums, for weights that are floats. */
#pragma once

#include "cpu/kernels/body/tile.h"

enum { FLOAT_TURN_BYTES = 1024 }; /* of a strip, in each turn of the loop */

/* Adds to each lane the products of its two BF16 weights with the same two inputs. Only INPUT_BF16 needs it. */
#ifndef DOT_BF16
#define DOT_BF16(sum, weights, inputs) (__builtin_trap(), sum)
#endif

INLINE size_t float_bytes(enum weight_type type)
{
    return type == WEIGHT_F32 ? sizeof(float) : sizeof(uint16_t);
}

/* `at` is the tile's part of the strip at `depth`, or for BF16 at the pair that holds it. */
INLINE floats load_weights(struct tile tile, const uint8_t *at, int vector, bool is_odd)
{
    if (tile.type == WEIGHT_F16)
        return load_f16(at + vector * sizeof(halves));
    words stored = (words)load(at + vector * sizeof(words));
    if (tile.type == WEIGHT_F32 || tile.form == INPUT_BF16)
        return (floats)stored;
    return (floats)(is_odd ? stored >> 16 << 16 : stored << 16);
}

/* With INPUT_BF16, an even depth takes the odd one with it. */
INLINE void sum_depth(const struct product *product, struct tile tile, size_t depth, bool is_odd, tile_sums sums)
{
    if (tile.form == INPUT_BF16 && is_odd)
        return;
    const size_t size = float_bytes(tile.type), lane_bytes = tile.type == WEIGHT_F16 ? size : sizeof(uint32_t);
    const size_t first = tile.type == WEIGHT_BF16 ? depth - is_odd : depth;
    const uint8_t *at = (const uint8_t *)product->strip + first * STRIP * size + tile.first_output * lane_bytes;
    floats weights[MOST_VECTORS];
    FOR_EACH_VECTOR (v, tile)
        weights[v] = load_weights(tile, at, v, is_odd);
    FOR_EACH_ROW (r, tile) {
        const uint8_t *inputs = tile_inputs(product, tile, r);
        ints input = splat_word(inputs + depth * (tile.form == INPUT_BF16 ? sizeof(uint16_t) : sizeof(float)), 0);
        FOR_EACH_VECTOR (v, tile)
            sums[r][v] = tile.form == INPUT_BF16 ? DOT_BF16(sums[r][v], weights[v], input)
                                                 : multiply_add(weights[v], (floats)input, sums[r][v]);
    }
}

INLINE void sum_floats(const struct product *product, struct tile tile, struct fetch *fetch, tile_sums sums)
{
    const size_t turn = FLOAT_TURN_BYTES / STRIP / float_bytes(tile.type);
    size_t depth = 0;
    for (; depth + turn <= product->depth; depth += turn) {
        fetch_on(tile, fetch, FLOAT_TURN_BYTES);
        UNROLLED
        for (size_t i = 0; i < turn; i++)
            sum_depth(product, tile, depth + i, i % 2, sums);
    }
    for (; depth < product->depth; depth++)
        sum_depth(product, tile, depth, depth % 2, sums);
}
