/* Rows times a strip, a tile of rows by vectors at a time. Each output is summed in order of depth, in its own lane,
 * so its bits do not depend on the tile's shape. */
#pragma once

#include "cpu/kernels/body/vector.h"

enum { MOST_ROWS = 6, MOST_VECTORS = 4, PREFETCH_BYTES = 1024 };
_Static_assert(TILE_VECTORS *LANES % PANEL == 0, "a tile is whole panels wide");

/* All but the position are constants wherever a tile is inlined. */
struct tile {
    enum weight_type type;
    int rows, vectors;
    uint32_t first_row, first_output;
};

INLINE const void *tile_inputs(const struct product *product, struct tile tile, int row)
{
    return (const uint8_t *)product->inputs + (tile.first_row + row) * product->input_stride;
}

INLINE const uint8_t *tile_panel(const struct product *product, struct tile tile, int vector)
{
    size_t panel = tile.first_output / PANEL + vector * LANES / PANEL;
    return (const uint8_t *)product->strip.data + panel * product->strip.panel_bytes;
}

INLINE int first_lane(int vector)
{
    return vector * LANES % PANEL;
}

INLINE void sum_floats(const struct product *product, struct tile tile, floats sums[MOST_ROWS][MOST_VECTORS])
{
    size_t size = tile.type == WEIGHT_F32 ? sizeof(float) : sizeof(uint16_t);
    for (size_t k = 0; k < product->strip.depth; k++) {
        floats weights[MOST_VECTORS];
        UNROLLED
        for (int v = 0; v < tile.vectors; v++) {
            const uint8_t *at = tile_panel(product, tile, v) + (k * PANEL + first_lane(v)) * size;
            if (first_lane(v) == 0)
                __builtin_prefetch(at + PREFETCH_BYTES);
            weights[v] = tile.type == WEIGHT_F32 ? load(at) : tile.type == WEIGHT_F16 ? load_f16(at) : load_bf16(at);
        }
        UNROLLED
        for (int r = 0; r < tile.rows; r++) {
            floats input = splat(((const float *)tile_inputs(product, tile, r))[k]);
            UNROLLED
            for (int v = 0; v < tile.vectors; v++)
                sums[r][v] = multiply_add(weights[v], input, sums[r][v]);
        }
    }
}

/* Adds the products of codes [4 * word, 4 * word + 4) of one block. */
INLINE void dot_word(struct tile tile, const struct panel_block *const *blocks, const struct input_block *const *inputs,
                     int word, ints dots[MOST_ROWS][MOST_VECTORS])
{
    bool nibbles = tile.type == WEIGHT_Q4_0;
    int stored_words = QUANT_BLOCK / WORD_CODES / (nibbles ? 2 : 1);
    words weights[MOST_VECTORS];
    UNROLLED
    for (int v = 0; v < tile.vectors; v++) {
        const uint8_t *at = blocks[v]->codes[word % stored_words][first_lane(v)];
        if (first_lane(v) == 0 && word < stored_words)
            __builtin_prefetch(at + PREFETCH_BYTES);
        weights[v] = (words)load(at);
        if (nibbles)
            weights[v] = weights[v] >> word / stored_words * 4 & 0x0f0f0f0f;
    }
    UNROLLED
    for (int r = 0; r < tile.rows; r++) {
        int32_t codes;
        memcpy(&codes, inputs[r]->codes + word * WORD_CODES, sizeof codes);
        UNROLLED
        for (int v = 0; v < tile.vectors; v++)
            dots[r][v] =
                nibbles ? dot_nibbles(dots[r][v], weights[v], codes) : dot_bytes(dots[r][v], weights[v], codes);
    }
}

/* Within a block the sum is an exact integer; the two scales go on once a block. */
INLINE void sum_blocks(const struct product *product, struct tile tile, floats sums[MOST_ROWS][MOST_VECTORS])
{
    size_t block_bytes = PANEL * (tile.type == WEIGHT_Q4_0 ? sizeof(struct block_q4_0) : sizeof(struct block_q8_0));
    int32_t bias = tile.type == WEIGHT_Q4_0 ? Q4_0_BIAS : DOT_BYTES_BIAS;
    for (size_t block = 0; block < product->strip.depth / QUANT_BLOCK; block++) {
        const struct panel_block *blocks[MOST_VECTORS];
        const struct input_block *inputs[MOST_ROWS];
        ints dots[MOST_ROWS][MOST_VECTORS];
        UNROLLED
        for (int v = 0; v < tile.vectors; v++)
            blocks[v] = (const struct panel_block *)(tile_panel(product, tile, v) + block * block_bytes);
        UNROLLED
        for (int r = 0; r < tile.rows; r++) {
            inputs[r] = (const struct input_block *)tile_inputs(product, tile, r) + block;
            UNROLLED
            for (int v = 0; v < tile.vectors; v++)
                dots[r][v] = (ints){0} + inputs[r]->negated_sum * bias;
        }
        UNROLLED
        for (int word = 0; word < QUANT_BLOCK / WORD_CODES; word++)
            dot_word(tile, blocks, inputs, word, dots);
        UNROLLED
        for (int v = 0; v < tile.vectors; v++) {
            floats scales = load_f16(&blocks[v]->scales[first_lane(v)]);
            UNROLLED
            for (int r = 0; r < tile.rows; r++)
                sums[r][v] =
                    multiply_add(__builtin_convertvector(dots[r][v], floats), scales * inputs[r]->scale, sums[r][v]);
        }
    }
}

INLINE bool is_quantised(enum weight_type type)
{
    return type == WEIGHT_Q8_0 || type == WEIGHT_Q4_0;
}

INLINE void multiply_rows(const struct product *product, enum weight_type type, uint32_t first_row, int rows)
{
    /* One row has registers to spare, and needs several sums in flight to hide their latency. */
    struct tile tile = {type, rows, rows == 1 ? MOST_VECTORS : TILE_VECTORS, first_row, 0};
    for (; tile.first_output < STRIP; tile.first_output += tile.vectors * LANES) {
        floats sums[MOST_ROWS][MOST_VECTORS];
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < tile.vectors; v++)
                sums[r][v] = splat(0);
        }
        if (is_quantised(type))
            sum_blocks(product, tile, sums);
        else
            sum_floats(product, tile, sums);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            float *out = (float *)((uint8_t *)product->out + (first_row + r) * product->out_stride);
            UNROLLED
            for (int v = 0; v < tile.vectors; v++)
                store(out + tile.first_output + v * LANES, sums[r][v]);
        }
    }
}

/* Full tiles, then what is left in the tallest that fit. */
INLINE void multiply_as(const struct product *product, enum weight_type type)
{
    const int full = is_quantised(type) ? QUANT_ROWS : FLOAT_ROWS;
    uint32_t row = 0;
    for (; product->n_rows - row >= (uint32_t)full; row += full)
        multiply_rows(product, type, row, full);
    for (; full > 3 && product->n_rows - row >= 3; row += 3)
        multiply_rows(product, type, row, 3);
    if (product->n_rows - row == 2)
        multiply_rows(product, type, row, 2);
    else if (product->n_rows - row == 1)
        multiply_rows(product, type, row, 1);
}

#define MULTIPLY_AS(name, type)                     \
    static void name(const struct product *product) \
    {                                               \
        multiply_as(product, type);                 \
    }
MULTIPLY_AS(multiply_f32, WEIGHT_F32)
MULTIPLY_AS(multiply_f16, WEIGHT_F16)
MULTIPLY_AS(multiply_bf16, WEIGHT_BF16)
MULTIPLY_AS(multiply_q8_0, WEIGHT_Q8_0)
MULTIPLY_AS(multiply_q4_0, WEIGHT_Q4_0)

static void multiply(const struct product *product)
{
    static void (*const by_type[WEIGHT_TYPE_COUNT])(const struct product *) = {
        [WEIGHT_F32] = multiply_f32,   [WEIGHT_F16] = multiply_f16,   [WEIGHT_BF16] = multiply_bf16,
        [WEIGHT_Q8_0] = multiply_q8_0, [WEIGHT_Q4_0] = multiply_q4_0,
    };
    by_type[product->strip.type](product);
}
