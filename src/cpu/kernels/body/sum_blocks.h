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

/* Of a panel, in each turn of the loop. Rounding up fetches a little twice, but never falls behind. */
INLINE size_t block_turn_bytes(enum weight_type type)
{
    return ROUND_UP(PANEL * panel_block_bytes(type) / sub_blocks_of(type), CACHE_LINE);
}

INLINE ints correction_of_run(enum weight_type type, const struct input_block *input, int run)
{
    ints whole = splat_word(&input->correction, 0), first = splat_word(&input->first_half_correction, 0);
    if (codings[type].run == QUANT_BLOCK)
        return whole;
    if (run == 0)
        return first;
    return whole - first;
}

/* What takes the levels' bias out of a run's dot product. */
INLINE ints unbias(enum weight_type type, const struct input_block *input, int run)
{
    if (bias_left(type) == 0)
        return (ints){0};
    return correction_of_run(type, input, run) >> __builtin_ctz(Q8_0_BIAS / bias_left(type));
}

INLINE void sum_run(struct tile tile, const struct sub_block *at, int run, tile_sums sums)
{
    const int run_words = codings[tile.type].run / WORD_CODES;
    const bool in_pairs = DOT_IN_PAIRS && levels_of(tile.type) == LEVELS_TINY;
    ints dots[MOST_ROWS][MOST_VECTORS];
    FOR_EACH_ROW (r, tile)
        FOR_EACH_VECTOR (v, tile)
            dots[r][v] = unbias(tile.type, at->inputs[r], run) * !in_pairs;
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
    FOR_EACH_ROW (r, tile) {
        floats correction = __builtin_convertvector(correction_of_run(tile.type, at->inputs[r], run), floats);
        FOR_EACH_VECTOR (v, tile) {
            if (in_pairs)
                dots[r][v] = WIDEN_PAIRS(dots[r][v]) + unbias(tile.type, at->inputs[r], run);
            floats part = __builtin_convertvector(dots[r][v], floats) * steps[v];
            if (codings[tile.type].has_minimums) /* a minimum is in every weight, so it meets the sum of the inputs */
                part = multiply_add(offsets[v], correction, part);
            sums[r][v] = multiply_add(part, splat(at->inputs[r]->scale), sums[r][v]);
        }
    }
}

INLINE void sum_sub_block(const struct product *product, struct tile tile, struct sub_block *at, size_t index,
                          struct fetch *fetch, tile_sums sums)
{
    fetch_on(fetch, block_turn_bytes(tile.type));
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
        sum_sub_block(product, tile, &at, index, fetch, sums);
    }
}

INLINE void sum_blocks(const struct product *product, struct tile tile, struct fetch *fetch, tile_sums sums)
{
    const size_t blocks = product->depth / codings[tile.type].values,
                 block_bytes = PANEL * panel_block_bytes(tile.type);
    const uint8_t *panel = (const uint8_t *)product->strip + tile.first_output / PANEL * blocks * block_bytes;
    for (size_t block = 0; block < blocks; block++) {
        struct factors factors[MOST_VECTORS];
        struct sub_block at = {.factors = factors};
        FOR_EACH_VECTOR (v, tile) {
            at.weights[v] = (struct lanes){panel + block * block_bytes, tile.first_output % PANEL + v * LANES};
            unpack_factors(tile.type, at.weights[v], &factors[v]);
        }
        for (at.b = 0; at.b < sub_blocks_of(tile.type); at.b++)
            sum_sub_block(product, tile, &at, block * sub_blocks_of(tile.type) + at.b, fetch, sums);
    }
}
