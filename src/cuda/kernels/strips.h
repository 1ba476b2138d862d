/* From a strip of any form to what a tensor core multiplies. Where the form is a constant, its branches fold away. */
#pragma once

#include "cuda/kernels/block.h"

/* A lane's part. Index `side` is 0 for output g, and 1 for output g + 8. */
struct strip {
    uint32_t words[32];
    uint32_t factors[2][2]; /* [word][side] */
    uint32_t units[2];
};

struct run_scale {
    float step, offset; /* weight = step * level - offset */
};

DEVICE const uint8_t *tile_at(const struct matrix *matrix, uint32_t tile)
{
    return matrix->tiles + (size_t)tile * matrix->tile_bytes;
}

DEVICE void load_sides(const uint32_t *words, uint32_t sides[2])
{
    uint2 both = ((const uint2 *)words)[lane_g()];
    sides[0] = both.x, sides[1] = both.y;
}

DEVICE void load_strip(struct form form, const struct matrix *matrix, const uint8_t *tile, uint32_t index,
                       struct strip *strip)
{
    const uint32_t *words = (const uint32_t *)(tile + index * strip_bytes(form));
    EACH (four, COUNT_OF(strip->words) / 4)
        if (four < form.bits / 4) {
            uint4 loaded = load_streamed((const uint4 *)&words[word_index(form, 4 * four, lane_index())]);
            uint32_t *to = &strip->words[4 * four];
            to[0] = loaded.x, to[1] = loaded.y, to[2] = loaded.z, to[3] = loaded.w;
        }
    EACH (extra, 2)
        if (extra < form.bits % 4)
            strip->words[4 + extra] = words[word_index(form, 4 + extra, lane_index())];
    EACH (word, 2)
        if (word < factor_words(form))
            load_sides(words + form.bits * LANES + word * TILE_OUTPUTS, strip->factors[word]);
    if (form.has_factors)
        load_sides(
            (const uint32_t *)(tile + matrix->n_strips * strip_bytes(form) + index / STRIPS_PER_UNIT * UNITS_BYTES),
            strip->units);
}

/* ---- Pairs of BF16 ---- */

DEVICE float first_of(uint32_t pair)
{
    return as_float(pair << 16);
}

DEVICE float second_of(uint32_t pair)
{
    return as_float(pair & 0xffff0000);
}

/* Two floats as the sum of two pairs, which keeps 16 of their 24 bits. */
DEVICE void split_pair(float first, float second, uint32_t *high, uint32_t *low)
{
    *high = bf16_pair(first, second);
    *low = bf16_pair(first - first_of(*high), second - second_of(*high));
}

/* ---- Floats ---- */

/* The two weights of register `place` of a slice's A. */
DEVICE void float_weights(struct form form, const struct strip *strip, uint32_t slice, uint32_t place, float weights[2])
{
    uint32_t pair = strip->words[4 * slice + place];
    EACH (i, 2)
        weights[i] = form.bits == 32 ? as_float(strip->words[8 * slice + 2 * place + i])
                     : form.is_f16   ? widen_f16((uint16_t)(pair >> 16 * i))
                                     : as_float(pair >> 16 * i << 16);
}

/* ---- Codes ---- */

enum { EACH_BYTE = 0x01010101, EACH_HALF = 0x00010001 };

DEVICE uint32_t look_up(const uint32_t levels[4], uint32_t codes)
{
    uint32_t selector = pick_bytes(codes | codes >> 4, 0, 0x20) & 0x7777, is_upper = (codes >> 3 & EACH_BYTE) * 0xff;
    return (pick_bytes(levels[0], levels[1], selector) & ~is_upper) |
           (pick_bytes(levels[2], levels[3], selector) & is_upper);
}

/* Quad 2 * slice + side. Its low four bits are in a plane of nibbles, and any more in a plane of their own. */
DEVICE uint32_t codes_of(struct form form, const struct matrix *matrix, const struct strip *strip, uint32_t quad)
{
    if (form.bits == 8)
        return strip->words[quad];
    uint32_t codes = strip->words[quad / 2] >> 4 * (quad % 2) & 15 * EACH_BYTE;
    if (form.bits == 5)
        codes |= (strip->words[4] >> quad & EACH_BYTE) << 4;
    if (form.bits == 6)
        codes |= (strip->words[4 + quad / 4] >> 2 * (quad % 4) & 3 * EACH_BYTE) << 4;
    return form.has_table ? look_up(matrix->levels, codes) : codes;
}

/* A slice's levels as A, exactly. In BF16, 0x4300 + n is 128 + n up to n = 128; an eighth bit is taken apart. */
DEVICE void levels_of(struct form form, const struct matrix *matrix, const struct strip *strip, uint32_t slice,
                      uint32_t a[4])
{
    const uint32_t base = 0x4300 * EACH_HALF, top_bits = 0x80 * EACH_HALF;
    EACH (side, 2) {
        uint32_t codes = codes_of(form, matrix, strip, 2 * slice + side);
        EACH (half, 2) {
            uint32_t pair = pick_bytes(codes, base, half ? 0x5352 : 0x5150);
            a[2 * half + side] = form.bits == 8 || form.has_table
                                     ? subtract_bf16_pairs(pair & ~top_bits, base | (~pair & top_bits))
                                     : subtract_bf16_pairs(pair, base | matrix->bias * EACH_HALF);
        }
    }
}

DEVICE uint32_t factor_of(struct form form, const struct strip *strip, uint32_t index, uint32_t side)
{
    uint32_t byte = index * factor_bytes(form), word = byte < 4 ? strip->factors[0][side] : strip->factors[1][side];
    return word >> byte % 4 * 8 & (form.has_factors ? 0xff : 0xffff);
}

DEVICE struct run_scale scale_of(struct form form, const struct matrix *matrix, const struct strip *strip,
                                 uint32_t slice, uint32_t side)
{
    uint32_t run = form.run == SLICE_INPUTS ? slice : slice / 2, runs = form.run == SLICE_INPUTS ? SLICES : SLICES / 2;
    uint32_t scale = factor_of(form, strip, run, side);
    uint32_t minimum = form.has_minimums ? factor_of(form, strip, runs + run, side) : 0;
    struct run_scale scaled;
    if (form.has_factors) {
        uint32_t units = strip->units[side];
        scaled.step = widen_f16((uint16_t)units) * (((float)scale + matrix->scale_offset) * matrix->scale_gain);
        scaled.offset = widen_f16((uint16_t)(units >> 16)) * (float)minimum;
    } else {
        scaled.step = form.has_table && matrix->unit_is_bf16 ? first_of(scale) : widen_f16((uint16_t)scale);
        scaled.offset = -widen_f16((uint16_t)minimum);
    }
    return scaled;
}

/* A slice's weights themselves, as the pairs of A. */
DEVICE void weights_of(const struct matrix *matrix, const struct strip *strip, uint32_t slice, float weights[4][2])
{
    if (!matrix->form.run) {
        EACH (place, 4)
            float_weights(matrix->form, strip, slice, place, weights[place]);
        return;
    }
    uint32_t levels[4];
    levels_of(matrix->form, matrix, strip, slice, levels);
    EACH (place, 4) {
        struct run_scale scale = scale_of(matrix->form, matrix, strip, slice, place % 2);
        weights[place][0] = scale.step * first_of(levels[place]) - scale.offset;
        weights[place][1] = scale.step * second_of(levels[place]) - scale.offset;
    }
}
