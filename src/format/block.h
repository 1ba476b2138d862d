/* A block of any quantised type with its bits untangled, which is all that a back end sees of a type's bytes. */
#pragma once

#include "format/codings.h"
#include "format/grids.h"

/* See format/codings.h for what it stands for. A type fills only the start of each array. */
struct block {
    uint8_t codes[K_BLOCK];
    uint8_t factors[2 * K_BLOCK / SHORT_RUN];
    uint16_t unit, minimum_unit; /* fp16; but a unit that is a power is bfloat16 */
};

/* ---- Reading ---- */

/* Bit i becomes byte i. */
static inline uint64_t bytes_of_bits(uint8_t bits)
{
    const uint64_t each_byte = 0x0101010101010101U, in_place = bits * each_byte & 0x8040201008040201U;
    return (in_place + 0x7f * each_byte) >> 7 & each_byte;
}

FOR_ONE_TYPE void add_field(struct field field, const uint8_t *restrict stored, uint8_t *restrict numbers, size_t count)
{
    const uint8_t *bytes = stored + field.at, mask = (1U << field.width) - 1, sign = field.width == 8 ? 0x80 : 0;
    if (field.width == 1 && field.span == 1) {
        for (uint64_t eight; count > 0; count -= sizeof eight, numbers += sizeof eight) {
            memcpy(&eight, numbers, sizeof eight);
            eight |= bytes_of_bits(*bytes++) << field.place;
            memcpy(numbers, &eight, sizeof eight);
        }
        return;
    }
    for (const uint8_t *end = numbers + count; field.width > 0 && numbers < end; bytes += field.span)
#pragma GCC unroll 8
        for (unsigned shift = 0; shift < 8; shift += field.width, numbers += field.span)
            for (size_t i = 0; i < field.span; i++)
                numbers[i] |= ((bytes[i] ^ sign) >> shift & mask) << field.place;
}

FOR_ONE_TYPE void read_numbers(const struct numbers *layout, const uint8_t *stored, uint8_t *numbers, size_t count)
{
    memset(numbers, 0, count);
    add_field(layout->fields[0], stored, numbers, count);
    add_field(layout->fields[1], stored, numbers, count);
}

/* Q4_K's and Q5_K's eight scales and eight minimums. The first four of each have a byte, whose two spare bits are the
 * top of the last four's. The rest of those are nibbles: low for a scale, high for a minimum. */
enum { SIX_BITS_AT = 4, SIX_BIT_NIBBLES_AT = 12 };

static inline void read_six_bit_factors(const uint8_t *restrict stored, uint8_t *restrict factors)
{
    for (size_t kind = 0; kind < 2; kind++)
        for (size_t i = 0; i < 4; i++) {
            uint8_t byte = stored[SIX_BITS_AT + 4 * kind + i];
            factors[8 * kind + i] = byte & 63;
            factors[8 * kind + 4 + i] = byte >> 6 << 4 | (stored[SIX_BIT_NIBBLES_AT + i] >> 4 * kind & 15);
        }
}

/* Magnitudes are picked from a grid, `size` at a time, by the bytes after the unit and any higher bits. */
FOR_ONE_TYPE void add_magnitudes(const uint16_t *grid, size_t size, struct field higher_bits, const uint8_t *stored,
                                 uint8_t *restrict codes)
{
    const unsigned bits = size == 4 ? 3 : 2;
    uint8_t high[K_BLOCK / 4] = {0};
    add_field(higher_bits, stored, high, K_BLOCK / size);
    for (size_t point = 0; point < K_BLOCK / size; point++) {
        unsigned magnitudes = grid[high[point] << 8 | stored[sizeof(uint16_t) + point]];
        for (size_t i = 0; i < size; i++)
            *codes++ |= magnitudes >> i * bits & ((1U << bits) - 1);
    }
}

/* A word for each run: seven signs for each eight values, whose last makes the negatives even; and then the scale. */
static inline void add_iq3_xxs_signs_and_scales(const uint8_t *stored, struct block *block)
{
    uint8_t signs[K_BLOCK / 8];
    for (size_t run = 0; run < SUB_BLOCKS; run++) {
        uint32_t word;
        memcpy(&word, stored + sizeof(uint16_t) + K_BLOCK / 4 + run * sizeof word, sizeof word);
        for (size_t i = 0; i < 4; i++, word >>= 7)
            signs[4 * run + i] = (word & 127) | __builtin_parity(word & 127) << 7;
        block->factors[run] = word;
    }
    add_field((struct field){0, 1, 1, 3}, signs, block->codes, K_BLOCK);
}

/* bfloat16 has fp32's exponents, and its subnormals hold the two that are below them. */
static inline uint16_t bf16_of_power(uint8_t biased)
{
    return biased < 2 ? 1 << (BF16_MANTISSA_BITS - 2 + biased) : (biased - 1) << BF16_MANTISSA_BITS;
}

FOR_ONE_TYPE void read_units(enum weight_type type, const uint8_t *stored, struct block *block)
{
    const uint8_t *units = stored + codings[type].unit_at;
    block->unit = codings[type].unit_is_a_power ? bf16_of_power(*units) : half_at(units);
    block->minimum_unit = codings[type].has_minimums ? half_at(units + sizeof(uint16_t)) : 0;
}

/* `stored` may be at any address. */
FOR_ONE_TYPE void read_block(enum weight_type type, const uint8_t *stored, struct block *block)
{
    read_units(type, stored, block);
    read_numbers(&codings[type].codes, stored, block->codes, codings[type].values);
    read_numbers(&codings[type].factors, stored, block->factors, factors_in_block(type));
    if (type == WEIGHT_Q4_K || type == WEIGHT_Q5_K)
        read_six_bit_factors(stored, block->factors);
    if (type == WEIGHT_IQ2_S)
        add_magnitudes(iq2_s_grid, 8, (struct field){66, 2, 1, 0}, stored, block->codes);
    if (type == WEIGHT_IQ3_S)
        add_magnitudes(iq3_s_grid, 4, (struct field){66, 1, 1, 0}, stored, block->codes);
    if (type == WEIGHT_IQ3_XXS) {
        add_magnitudes(iq3_xxs_grid, 4, (struct field){0}, stored, block->codes);
        add_iq3_xxs_signs_and_scales(stored, block);
    }
}

/* ---- What it stands for ---- */

FOR_ONE_TYPE float unit_of(enum weight_type type, uint16_t half)
{
    return codings[type].unit_is_a_power ? float_of_bf16(half) : float_of_f16(half);
}

FOR_ONE_TYPE float scale_of_run(enum weight_type type, const struct block *block, size_t run)
{
    const struct coding *coding = &codings[type];
    return coding->factors.bits ? ((float)block->factors[run] + coding->scale_offset) * coding->scale_gain : 1;
}

FOR_ONE_TYPE float minimum_of_run(enum weight_type type, const struct block *block, size_t run)
{
    return codings[type].factors.bits ? (float)block->factors[runs_in_block(type) + run] : -1;
}

FOR_ONE_TYPE int8_t level_of(enum weight_type type, uint8_t code)
{
    return codings[type].levels ? codings[type].levels[code] : (int8_t)(code - codings[type].bias);
}

/* Sub-block b: the whole of a small block. */
FOR_ONE_TYPE void sub_block_to_float(enum weight_type type, const struct block *block, size_t b,
                                     float values[restrict QUANT_BLOCK])
{
    for (size_t first = 0; first < QUANT_BLOCK; first += SHORT_RUN) {
        const uint8_t *codes = block->codes + b * QUANT_BLOCK + first;
        size_t run = (b * QUANT_BLOCK + first) / codings[type].run;
        float step = unit_of(type, block->unit) * scale_of_run(type, block, run);
        float offset =
            codings[type].has_minimums ? float_of_f16(block->minimum_unit) * minimum_of_run(type, block, run) : 0;
        for (size_t i = 0; i < SHORT_RUN; i++)
            values[first + i] = step * (float)level_of(type, codes[i]) - offset;
    }
}

/* ---- Writing ---- */

/* NaN if any is. Magnitudes are ordered as their bits are, and compilers vectorise a maximum of integers. */
static inline float largest_magnitude(const float *values, size_t count)
{
    int32_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, (int32_t)(bits_of_float(values[i]) & INT32_MAX));
    return float_of_bits((uint32_t)largest);
}

FOR_ONE_TYPE void write_field(struct field field, const uint8_t *restrict numbers, uint8_t *restrict stored,
                              size_t count)
{
    const uint8_t mask = (1U << field.width) - 1, sign = field.width == 8 ? 0x80 : 0, *end = numbers + count;
    for (uint8_t *bytes = stored + field.at; field.width > 0 && numbers < end; bytes += field.span)
#pragma GCC unroll 8
        for (unsigned shift = 0; shift < 8; shift += field.width, numbers += field.span)
            for (size_t i = 0; i < field.span; i++)
                bytes[i] |= ((numbers[i] ^ sign) >> field.place & mask) << shift;
}

static inline void write_six_bit_factors(const uint8_t *factors, uint8_t *stored)
{
    for (size_t kind = 0; kind < 2; kind++, factors += 8)
        for (size_t i = 0; i < 4; i++) {
            stored[SIX_BITS_AT + 4 * kind + i] = (factors[i] & 63) | factors[4 + i] >> 4 << 6;
            stored[SIX_BIT_NIBBLES_AT + i] |= (factors[4 + i] & 15) << 4 * kind;
        }
}

/* Only for a type without a table of levels. Bits that it has no room for are dropped. */
FOR_ONE_TYPE void write_block(enum weight_type type, const struct block *block, uint8_t *stored)
{
    const struct coding *coding = &codings[type];
    memset(stored, 0, coding->bytes);
    memcpy(stored + coding->unit_at, &block->unit, sizeof block->unit);
    if (coding->has_minimums)
        memcpy(stored + coding->unit_at + sizeof block->unit, &block->minimum_unit, sizeof block->minimum_unit);
#pragma GCC unroll 2
    for (size_t i = 0; i < COUNT_OF(coding->codes.fields); i++) {
        write_field(coding->codes.fields[i], block->codes, stored, coding->values);
        write_field(coding->factors.fields[i], block->factors, stored, factors_in_block(type));
    }
    if (type == WEIGHT_Q4_K || type == WEIGHT_Q5_K)
        write_six_bit_factors(block->factors, stored);
}
