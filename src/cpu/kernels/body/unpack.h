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
        numbers |= (plane >> (unsigned)(word / length * width) & plane_mask(width)) << plane_place(bits, width);
        offset += length * WORD_CODES;
    }
    return numbers;
}

/* Whether levels are multiplied as Q8_0's are, or are narrow. */
INLINE bool has_byte_levels(enum weight_type type)
{
    return codings[type].levels || codings[type].bias == Q8_0_BIAS;
}

/* What the dot product leaves in each level. */
INLINE int bias_left(enum weight_type type)
{
    return has_byte_levels(type) ? DOT_BYTES_BIAS : codings[type].bias;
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

/* For each run of a block of 256: what its levels are multiplied by, and what is then taken off. */
struct factors {
    _Alignas(LINE_BYTES) floats steps[K_BLOCK / SHORT_RUN], offsets[K_BLOCK / SHORT_RUN];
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
    floats unit = unpack_unit(type, lanes, 0) * coding->scale_gain;
    floats minimum_unit = unpack_unit(type, lanes, coding->has_minimums);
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
