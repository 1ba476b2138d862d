/* A tile's sums, for quantised weights. Within a run of codes the sum is an exact integer, and the two scales go on
 * once a run. */
#pragma once

#include "cpu/kernels/body/tile.h"
#include "cpu/kernels/body/unpack.h"

/* Sub-block b of a tile's weights, and the inputs that meet it. A type with blocks of 32 has only the first. */
struct sub_block {
    size_t b;
    struct lanes weights[MOST_VECTORS];
    const struct factors *factors; /* [MOST_VECTORS] */
    const struct widened *widened; /* in place of those three */
    const struct input_block *inputs[MOST_ROWS];
};

INLINE words levels_at(struct tile tile, const struct sub_block *at, int vector, int word)
{
    if (tile.is_widened)
        return at->widened->levels[word][tile.first_output % PANEL / LANES + vector];
    return unpack_levels(tile.type, at->weights[vector], at->b, word);
}

INLINE floats factor_at(struct tile tile, const struct sub_block *at, int vector, int run, bool is_offset)
{
    if (tile.is_widened)
        return (is_offset ? at->widened->offsets : at->widened->steps)[run][tile.first_output % PANEL / LANES + vector];
    const struct factors *factors = &at->factors[vector];
    return (is_offset ? factors->offsets : factors->steps)[at->b * runs_in_sub_block(tile.type) + run];
}

/* Of a panel, in each turn of the loop. */
INLINE size_t block_turn_bytes(enum weight_type type)
{
    return PANEL * panel_block_bytes(type) / sub_blocks_of(type) / CACHE_LINE * CACHE_LINE;
}

/* The first tile takes the lines that a block's turns leave over. */
INLINE void fetch_rest_of_block(struct tile tile, struct fetch *fetch)
{
    if (tile.first_row == 0 && tile.first_output % PANEL == 0)
        fetch_constant(fetch,
                       PANEL * panel_block_bytes(tile.type) - sub_blocks_of(tile.type) * block_turn_bytes(tile.type));
}

INLINE ints correction_of_run(enum weight_type type, const struct input_block *input, int run)
{
    return splat_word(codings[type].run == QUANT_BLOCK ? &input->correction : &input->half_corrections[run], 0);
}

/* What takes the levels' bias out of a run's dot product. */
INLINE ints unbias(enum weight_type type, const struct input_block *input, int run)
{
    if (bias_left(type) == 0)
        return (ints){0};
    return correction_of_run(type, input, run) >> __builtin_ctz(Q8_0_BIAS / bias_left(type));
}

/* All the rounding of a quantised matmul's sums is here. */
INLINE floats add_run(enum weight_type type, floats sum, floats dots, floats step, floats offset,
                      const struct input_block *input, int run)
{
    floats part = dots * step;
    if (codings[type].has_minimums) /* a minimum is in every weight, so it meets the sum of the inputs */
        part = multiply_add(offset, __builtin_convertvector(correction_of_run(type, input, run), floats), part);
    return multiply_add(part, splat(input->scale), sum);
}

INLINE void sum_run(struct tile tile, const struct sub_block *at, int run, tile_sums sums)
{
    const int run_words = codings[tile.type].run / WORD_CODES;
    const bool in_halves = DOT_IN_HALVES && levels_of(tile.type) == LEVELS_TINY;
    ints dots[MOST_ROWS][MOST_VECTORS];
    FOR_EACH_ROW (r, tile)
        FOR_EACH_VECTOR (v, tile)
            dots[r][v] = unbias(tile.type, at->inputs[r], run) * !in_halves;
    UNROLLED
    for (int word = run * run_words; word < (run + 1) * run_words; word++) {
        words weights[MOST_VECTORS];
        FOR_EACH_VECTOR (v, tile)
            weights[v] = levels_at(tile, at, v, word);
        FOR_EACH_ROW (r, tile)
            FOR_EACH_VECTOR (v, tile)
                dots[r][v] = dot(levels_of(tile.type), dots[r][v], weights[v], at->inputs[r]->codes, word);
    }
    floats steps[MOST_VECTORS], offsets[MOST_VECTORS];
    FOR_EACH_VECTOR (v, tile) {
        steps[v] = factor_at(tile, at, v, run, false);
        offsets[v] = factor_at(tile, at, v, run, codings[tile.type].has_minimums);
    }
    FOR_EACH_ROW (r, tile)
        FOR_EACH_VECTOR (v, tile) {
            if (in_halves)
                dots[r][v] = ADD_HALVES(dots[r][v]) + unbias(tile.type, at->inputs[r], run);
            floats exact = __builtin_convertvector(dots[r][v], floats);
            sums[r][v] = add_run(tile.type, sums[r][v], exact, steps[v], offsets[v], at->inputs[r], run);
        }
}

INLINE void sum_sub_block(const struct product *product, struct tile tile, struct sub_block *at, size_t index,
                          struct fetch *fetch, tile_sums sums)
{
    fetch_on(tile, fetch, block_turn_bytes(tile.type));
    FOR_EACH_ROW (r, tile)
        at->inputs[r] = (const struct input_block *)tile_inputs(product, tile, r) + index;
    UNROLLED
    for (int run = 0; run < runs_in_sub_block(tile.type); run++)
        sum_run(tile, at, run, sums);
}

INLINE void sum_widened(const struct product *product, struct tile tile, struct fetch *fetch, tile_sums sums)
{
    for (size_t index = 0; index < product->depth / QUANT_BLOCK; index++) {
        struct sub_block at = {.widened = (const struct widened *)product->strip + index};
        if (index % sub_blocks_of(tile.type) == 0)
            fetch_rest_of_block(tile, fetch);
        sum_sub_block(product, tile, &at, index, fetch, sums);
    }
}

INLINE void sum_blocks(const struct product *product, struct tile tile, struct fetch *fetch, tile_sums sums)
{
    const size_t blocks = product->depth / codings[tile.type].values,
                 block_bytes = PANEL * panel_block_bytes(tile.type);
    const uint8_t *panel = product->strip;
    for (size_t block = 0; block < blocks; block++) {
        struct factors factors[MOST_VECTORS];
        struct sub_block at = {.factors = factors};
        fetch_rest_of_block(tile, fetch);
        FOR_EACH_VECTOR (v, tile) {
            at.weights[v] = (struct lanes){panel + block * block_bytes, tile.first_output % PANEL + v * LANES};
            unpack_factors(tile.type, at.weights[v], &factors[v]);
        }
        for (at.b = 0; at.b < sub_blocks_of(tile.type); at.b++)
            sum_sub_block(product, tile, &at, block * sub_blocks_of(tile.type) + at.b, fetch, sums);
    }
}
