/* Rows times a strip, a tile of rows by vectors at a time. Each output is summed in order of depth, in its own lane,
 * so its bits do not depend on the tile's shape. */
#pragma once

#include "cpu/kernels/body/unpack.h"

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

/* Sub-block b of a tile's weights, and the inputs that meet it. A type with blocks of 32 has only the first. */
struct sub_block {
    size_t b;
    struct lanes weights[MOST_VECTORS];
    const struct factors *factors; /* [MOST_VECTORS] */
    const struct input_block *inputs[MOST_ROWS];
};

/* Adds the products of codes [4 * word, 4 * word + 4). */
INLINE void dot_word(struct tile tile, const struct sub_block *at, int word, ints dots[MOST_ROWS][MOST_VECTORS])
{
    words weights[MOST_VECTORS];
    UNROLLED
    for (int v = 0; v < tile.vectors; v++)
        weights[v] = unpack_levels(tile.type, at->weights[v], at->b, word);
    UNROLLED
    for (int r = 0; r < tile.rows; r++) {
        int32_t codes;
        memcpy(&codes, at->inputs[r]->codes + word * WORD_CODES, sizeof codes);
        UNROLLED
        for (int v = 0; v < tile.vectors; v++)
            dots[r][v] = has_byte_levels(tile.type) ? dot_bytes(dots[r][v], weights[v], codes)
                                                    : dot_narrow(dots[r][v], weights[v], codes);
    }
}

INLINE int32_t negated_sum_of_run(enum weight_type type, const struct input_block *input, int run)
{
    if (codings[type].run == QUANT_BLOCK)
        return input->negated_sum;
    return run == 0 ? input->negated_first_half : input->negated_sum - input->negated_first_half;
}

/* The place in its block of one of a sub-block's runs. */
INLINE size_t run_in_block(enum weight_type type, const struct sub_block *at, int run)
{
    return at->b * (QUANT_BLOCK / codings[type].run) + run;
}

/* Within a run of codes the sum is an exact integer; the two scales go on once a run. */
INLINE void sum_run(struct tile tile, const struct sub_block *at, int run, floats sums[MOST_ROWS][MOST_VECTORS])
{
    const int run_words = codings[tile.type].run / WORD_CODES;
    ints dots[MOST_ROWS][MOST_VECTORS];
    UNROLLED
    for (int r = 0; r < tile.rows; r++) {
        UNROLLED
        for (int v = 0; v < tile.vectors; v++)
            dots[r][v] = (ints){0} + negated_sum_of_run(tile.type, at->inputs[r], run) * bias_left(tile.type);
    }
    UNROLLED
    for (int word = 0; word < run_words; word++)
        dot_word(tile, at, run * run_words + word, dots);
    UNROLLED
    for (int v = 0; v < tile.vectors; v++) {
        floats steps = codings[tile.type].factors.bits ? at->factors[v].steps[run_in_block(tile.type, at, run)]
                                                       : unpack_unit(tile.type, at->weights[v], 0);
        UNROLLED
        for (int r = 0; r < tile.rows; r++)
            sums[r][v] =
                multiply_add(__builtin_convertvector(dots[r][v], floats), steps * at->inputs[r]->scale, sums[r][v]);
    }
}

/* An offset is in every weight of its run, so it meets the sum of the inputs. */
INLINE void subtract_offsets(struct tile tile, const struct sub_block *at, int run,
                             floats sums[MOST_ROWS][MOST_VECTORS])
{
    UNROLLED
    for (int v = 0; v < tile.vectors; v++) {
        floats offsets = codings[tile.type].factors.bits ? at->factors[v].offsets[run_in_block(tile.type, at, run)]
                                                         : -unpack_unit(tile.type, at->weights[v], 1);
        UNROLLED
        for (int r = 0; r < tile.rows; r++) {
            float negated_sum = at->inputs[r]->scale * (float)negated_sum_of_run(tile.type, at->inputs[r], run);
            sums[r][v] = multiply_add(offsets, splat(negated_sum), sums[r][v]);
        }
    }
}

/* Each sub-block fetches its share of a block that is wholly ahead. */
INLINE void prefetch_share(enum weight_type type, const uint8_t *panel_block, size_t b)
{
    const int block_bytes = PANEL * panel_block_bytes(type), share = block_bytes / (codings[type].values / QUANT_BLOCK);
    UNROLLED
    for (int line = 0; line < share; line += LINE_BYTES)
        __builtin_prefetch(panel_block + MAX(block_bytes, PREFETCH_BYTES) + b * share + line);
}

INLINE void sum_sub_block(struct tile tile, const struct sub_block *at, floats sums[MOST_ROWS][MOST_VECTORS])
{
    const int runs = QUANT_BLOCK / codings[tile.type].run;
    UNROLLED
    for (int v = 0; v < tile.vectors; v++)
        if (first_lane(v) == 0)
            prefetch_share(tile.type, at->weights[v].panel_block, at->b);
    UNROLLED
    for (int run = 0; run < runs; run++) {
        sum_run(tile, at, run, sums);
        if (codings[tile.type].has_minimums)
            subtract_offsets(tile, at, run, sums);
    }
}

INLINE void sum_blocks(const struct product *product, struct tile tile, floats sums[MOST_ROWS][MOST_VECTORS])
{
    const size_t sub_blocks = codings[tile.type].values / QUANT_BLOCK,
                 block_bytes = PANEL * panel_block_bytes(tile.type);
    for (size_t block = 0; block < product->strip.depth / QUANT_BLOCK / sub_blocks; block++) {
        struct factors factors[MOST_VECTORS];
        struct sub_block at = {.factors = factors};
        UNROLLED
        for (int v = 0; v < tile.vectors; v++) {
            at.weights[v] = (struct lanes){tile_panel(product, tile, v) + block * block_bytes, first_lane(v)};
            unpack_factors(tile.type, at.weights[v], &factors[v]);
        }
        for (at.b = 0; at.b < sub_blocks; at.b++) {
            UNROLLED
            for (int r = 0; r < tile.rows; r++)
                at.inputs[r] = (const struct input_block *)tile_inputs(product, tile, r) + block * sub_blocks + at.b;
            sum_sub_block(tile, &at, sums);
        }
    }
}

INLINE bool is_quantised(enum weight_type type)
{
    return codings[type].values > 0;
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
#define MULTIPLY_BLOCKS(name, ...) MULTIPLY_AS(multiply_##name, WEIGHT_##name)
MULTIPLY_AS(multiply_f32, WEIGHT_F32)
MULTIPLY_AS(multiply_f16, WEIGHT_F16)
MULTIPLY_AS(multiply_bf16, WEIGHT_BF16)
QUANTISED_TYPES(MULTIPLY_BLOCKS)

#define MULTIPLY_ROW(name, ...) [WEIGHT_##name] = multiply_##name,

static void multiply(const struct product *product)
{
    static void (*const by_type[WEIGHT_TYPE_COUNT])(const struct product *) = {[WEIGHT_F32] = multiply_f32,
                                                                               [WEIGHT_F16] = multiply_f16,
                                                                               [WEIGHT_BF16] = multiply_bf16,
                                                                               QUANTISED_TYPES(MULTIPLY_ROW)};
    by_type[product->strip.type](product);
}
