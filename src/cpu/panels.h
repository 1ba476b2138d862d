/* The layout of whatever a kernel multiplies by: weights, keys and values.
 *
 * Outputs lie side by side, so that a vector's lanes are different outputs and nothing is ever summed across lanes. One
 * layout then serves one row and many, and a sum has the same order in any tile. A panel is as wide as the widest tile,
 * which therefore reads one stream: memory gives that a tenth faster than four.
 *
 * Floats lie as [depth][STRIP], in their stored type; BF16 has two depths side by side in each word.
 *
 * A quantised type lies in panels, block by block: [PANEL] of each 16-bit unit, and then words, each as [PANEL] of
 * them. The words hold the planes of its factors, and then those of each 32 codes. A plane is 8, 4, 2 or 1 bits of
 * every number, the widest plane having the lowest bits. Its words hold a number a byte in their lowest bits, and then
 * go round again in the bits above, so one shift and one mask find four neighbours. */
#pragma once

#include "format/codings.h"

enum {
    PANEL = 32,
    STRIP = 2 * PANEL, /* the outputs of one kernel call; a matrix is padded to whole strips with zeros */
    WORD_CODES = 4,    /* the bytes that one lane of an integer dot product takes */
    Q8_0_BIAS = 128,   /* codes are kept unsigned, as that dot product wants them */
    WIDEST_PLANE = 8,
};

FOR_ONE_TYPE size_t plane_words(size_t count, unsigned width)
{
    return DIV_UP(count * width, 32);
}

/* Where in numbers of `bits` bits their plane of this width belongs: above the wider ones. */
FOR_ONE_TYPE unsigned plane_place(unsigned bits, unsigned width)
{
    return bits / (2 * width) * (2 * width);
}

FOR_ONE_TYPE uint32_t plane_mask(unsigned width)
{
    return ((1U << width) - 1) * 0x01010101U;
}

/* These three count the bytes of one lane. */
FOR_ONE_TYPE size_t panel_factors_at(enum weight_type type)
{
    return (1 + codings[type].has_minimums) * sizeof(uint16_t);
}

FOR_ONE_TYPE size_t panel_codes_at(enum weight_type type)
{
    const size_t count = factors_in_block(type), bits = codings[type].factors.bits;
    size_t words = plane_words(count, bits & 8) + plane_words(count, bits & 4) + plane_words(count, bits & 2) +
                   plane_words(count, bits & 1);
    return panel_factors_at(type) + words * WORD_CODES;
}

FOR_ONE_TYPE size_t panel_block_bytes(enum weight_type type)
{
    return panel_codes_at(type) + codings[type].values * codings[type].codes.bits / 8;
}

FOR_ONE_TYPE bool has_blocks(enum weight_type type)
{
    return codings[type].values > 0;
}

static inline uint32_t panels_strips(const struct tensor *weight)
{
    return (uint32_t)DIV_UP((uint64_t)weight->rows, STRIP);
}

size_t panels_strip_bytes(const struct tensor *weight);

/* Packs up to STRIP of the weight's rows, from `first_row` on, into a strip that is zeroed. */
void panels_pack(const struct tensor *weight, uint32_t first_row, uint32_t n_rows, uint8_t *strip);
