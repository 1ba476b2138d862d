/* The codes and factors of a quantised type, read from a panel: the vector twins of format/block.h. */
#pragma once

#include "cpu/kernels/body/vector.h"

/* One block of each of LANES outputs. */
struct lanes {
    const uint8_t *panel_block;
    int first;
};

INLINE words load_word(struct lanes lanes, size_t offset)
{
    return (words)load(lanes.panel_block + offset * PANEL + lanes.first * WORD_CODES);
}

/* The unit, or with `index` 1 the minimum unit. */
INLINE floats unpack_unit(enum weight_type type, struct lanes lanes, size_t index)
{
    const uint8_t *stored = lanes.panel_block + (index * PANEL + lanes.first) * sizeof(uint16_t);
    return codings[type].unit_is_a_power ? load_bf16(stored) : load_f16(stored);
}

/* Numbers [4 * word, 4 * word + 4), a byte each, of the `count` whose planes start at `offset`. */
INLINE words unpack_numbers(struct lanes lanes, size_t offset, size_t count, unsigned bits, size_t word)
{
    words numbers = {0};
    UNROLLED
    for (unsigned width = WIDEST_PLANE; width > 0; width /= 2) {
        const size_t length = plane_words(count, width);
        if (!(bits & width))
            continue;
        words plane = load_word(lanes, offset + word % length * WORD_CODES);
        const unsigned from = word / length * width, to = plane_place(bits, width);
        numbers |= (from > to ? plane >> (from - to) : plane << (to - from)) & plane_mask(width) << to;
        offset += length * WORD_CODES;
    }
    return numbers;
}

INLINE enum levels levels_of(enum weight_type type)
{
    if (codings[type].levels || codings[type].bias == Q8_0_BIAS)
        return LEVELS_WHOLE;
    return codings[type].codes.bits > 4 ? LEVELS_NARROW : LEVELS_TINY;
}

/* What the dot product leaves in each level: zero or a power of two. */
INLINE int bias_left(enum weight_type type)
{
    return levels_of(type) == LEVELS_WHOLE ? DOT_KEEPS_BIAS * Q8_0_BIAS : codings[type].bias;
}

/* Levels [4 * word, 4 * word + 4) of sub-block b, biased so that they are unsigned. */
INLINE words unpack_levels(enum weight_type type, struct lanes lanes, size_t b, size_t word)
{
    const unsigned bits = codings[type].codes.bits;
    words codes = unpack_numbers(lanes, panel_codes_at(type) + b * bits * WORD_CODES, QUANT_BLOCK, bits, word);
    if (!codings[type].levels)
        return codes;
    return look_up(codings[type].levels, codes) ^ Q8_0_BIAS * plane_mask(1);
}

/* For each run of a block: what its levels are multiplied by, and what the inputs' correction is. */
struct factors {
    _Alignas(CACHE_LINE) floats steps[K_BLOCK / SHORT_RUN], offsets[K_BLOCK / SHORT_RUN];
};

INLINE floats unpack_factor(enum weight_type type, struct lanes lanes, size_t index)
{
    words four = unpack_numbers(lanes, panel_factors_at(type), factors_in_block(type), codings[type].factors.bits,
                                index / WORD_CODES);
    return __builtin_convertvector((ints)(four >> (unsigned)(index % WORD_CODES * 8) & UINT8_MAX), floats);
}

INLINE void unpack_factors(enum weight_type type, struct lanes lanes, struct factors *factors)
{
    const struct coding *coding = &codings[type];
    const size_t runs = coding->factors.bits ? runs_in_block(type) : 0;
    floats unit = unpack_unit(type, lanes, 0);
    if (runs > 0 && coding->scale_gain != 1)
        unit *= coding->scale_gain;
    floats minimum_unit = unpack_unit(type, lanes, coding->has_minimums) * (1.0F / Q8_0_BIAS);
    factors->steps[0] = unit;
    factors->offsets[0] = -minimum_unit;
    UNROLLED
    for (size_t run = 0; run < runs; run++) {
        floats scale = unpack_factor(type, lanes, run);
        if (coding->scale_offset != 0)
            scale += coding->scale_offset;
        factors->steps[run] = unit * scale;
        if (coding->has_minimums)
            factors->offsets[run] = minimum_unit * unpack_factor(type, lanes, runs + run);
    }
}

INLINE size_t sub_blocks_of(enum weight_type type)
{
    return codings[type].values / QUANT_BLOCK;
}

INLINE int runs_in_sub_block(enum weight_type type)
{
    return QUANT_BLOCK / codings[type].run;
}

/* ---- Unpacked once, for many rows ---- */

enum { PANEL_VECTORS = PANEL / LANES, SUB_BLOCK_WORDS = QUANT_BLOCK / WORD_CODES };

/* One sub-block of a panel. */
struct widened {
    _Alignas(CACHE_LINE) words levels[SUB_BLOCK_WORDS][PANEL_VECTORS];
    floats steps[QUANT_BLOCK / SHORT_RUN][PANEL_VECTORS], offsets[QUANT_BLOCK / SHORT_RUN][PANEL_VECTORS];
};

/* The simplest types unpack in ports that the products leave idle. */
INLINE bool gains_by_widening(enum weight_type type)
{
    return codings[type].factors.bits || codings[type].levels || levels_of(type) == LEVELS_NARROW;
}

INLINE void widen_block(enum weight_type type, const uint8_t *panel_block, struct widened *to)
{
    for (int v = 0; v < PANEL_VECTORS; v++) {
        struct lanes lanes = {panel_block, v * LANES};
        struct factors factors;
        unpack_factors(type, lanes, &factors);
        for (size_t b = 0; b < sub_blocks_of(type); b++) {
            UNROLLED
            for (int word = 0; word < SUB_BLOCK_WORDS; word++)
                to[b].levels[word][v] = unpack_levels(type, lanes, b, word);
            for (int run = 0; run < runs_in_sub_block(type); run++) {
                to[b].steps[run][v] = factors.steps[b * runs_in_sub_block(type) + run];
                if (codings[type].has_minimums)
                    to[b].offsets[run][v] = factors.offsets[b * runs_in_sub_block(type) + run];
            }
        }
    }
}
