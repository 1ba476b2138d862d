/* Number formats on their way between L1, the source registers and Dst. */
#include "base/numeric.h"
#include "sim/numbers.h"

enum { FP16_REBIAS = 127 - 15, FP16_LARGEST = 0x7FFF }; /* fp16 has no infinity here: its top exponent is ordinary */

/* In a source register, fp16's exponent is the low five bits of fp32's. */
static inline uint32_t source_of_fp16(uint32_t half)
{
    return (half & 0x8000) << 16 | (half & 0x7FFF) << 13;
}

static inline uint32_t fp16_of_source(uint32_t source)
{
    return (source >> 16 & 0x8000) | (source >> 13 & 0x7FFF);
}

/* Truncates and saturates. */
static inline uint32_t fp16_of_fp32(uint32_t bits)
{
    int32_t magnitude = (int32_t)((bits & ~SIGN_BIT) >> 13) - (FP16_REBIAS << 10);
    return (bits >> 16 & 0x8000) | (uint32_t)MIN(MAX(magnitude, 0), FP16_LARGEST);
}

/* A sign and seven bits. Minus zero is minus infinity, and the exponent wraps if it is too small. */
static inline uint32_t source_of_block_float(uint32_t code, uint32_t exponent)
{
    uint32_t sign = code >> 7 << 31;
    uint32_t normalised = bits_of_float((float)(int32_t)(code & 0x7F)) + ((exponent - 127 - 6) << 23);
    return code & 0x7F ? sign | (normalised & ~SIGN_BIT) : sign ? sign | EXPONENT_BITS : 0;
}

FOR_EACH_VECTOR_WIDTH void unpack_numbers(const uint8_t *restrict from, enum number_format in, enum number_format out,
                                          uint32_t exponent, uint32_t count, uint32_t *restrict to)
{
    const uint32_t *words = (const uint32_t *)from;
    const uint16_t *halves = (const uint16_t *)from;
    if (in == FP32 && out == FP16) {
        for (size_t i = 0; i < count; i++)
            to[i] = source_of_fp16(fp16_of_fp32(words[i]));
    } else if (in == FP32) {
        uint32_t kept = out == TF32 ? TF32_BITS : UINT32_MAX;
        for (size_t i = 0; i < count; i++)
            to[i] = words[i] & kept;
    } else if (in == FP16) {
        for (size_t i = 0; i < count; i++)
            to[i] = source_of_fp16(halves[i]);
    } else if (in == BF16) {
        for (size_t i = 0; i < count; i++)
            to[i] = (uint32_t)halves[i] << 16;
    } else if (in == BFP8) {
        for (size_t i = 0; i < count; i++)
            to[i] = source_of_block_float(from[i], exponent);
    } else {
        for (size_t i = 0; i < count / 2; i++) {
            to[2 * i] = source_of_block_float((from[i] & 0xFU) << 4, exponent);
            to[2 * i + 1] = source_of_block_float(from[i] & 0xF0U, exponent);
        }
    }
}

void transpose_faces(number_row *rows, uint32_t count)
{
    for (number_row *face = rows; face < rows + count; face += ROW_VALUES) {
        for (int i = 1; i < ROW_VALUES; i++) {
            for (int j = 0; j < i; j++) {
                uint32_t value = face[i][j];
                face[i][j] = face[j][i];
                face[j][i] = value;
            }
        }
    }
}

/* Rounds halves away from zero; what is then subnormal in fp32 loses its sign. */
FOR_EACH_VECTOR_WIDTH void pack_16_bits(const uint32_t *restrict from, uint32_t count, uint16_t *restrict to,
                                        bool is_fp16)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t magnitude = MIN(from[i] & ~SIGN_BIT, EXPONENT_BITS) + (is_fp16 ? 0x1000 : 0x8000);
        uint32_t rounded = (from[i] & SIGN_BIT) | magnitude;
        to[i] = (uint16_t)(magnitude < HIDDEN_BIT ? 0 : is_fp16 ? fp16_of_fp32(rounded) : rounded >> 16);
    }
}

/* ---- Dst's 16-bit view. Dst keeps a number as sign, mantissa, exponent (BlackholeA0 Dst). ---- */

uint32_t dst_row_of_16_bit_row(uint32_t row)
{
    return row / (2 * DST_BLOCK_ROWS) * DST_BLOCK_ROWS + row % DST_BLOCK_ROWS;
}

/* Moves the low `count` of the 15 bits under the sign to their top. */
static inline uint32_t rotate_fields(uint32_t half, uint32_t count)
{
    return (half & 0x8000) | (half << (15 - count) & 0x7FFF) | (half & 0x7FFF) >> count;
}

FOR_EACH_VECTOR_WIDTH void dst_write_16_bits(number_row *restrict dst, uint32_t row,
                                             const uint32_t *restrict from_source, bool is_fp16)
{
    uint32_t *words = dst[dst_row_of_16_bit_row(row)];
    bool is_low = row & DST_BLOCK_ROWS;
    for (int i = 0; i < ROW_VALUES; i++) {
        uint32_t stored =
            is_fp16 ? rotate_fields(fp16_of_source(from_source[i]), 10) : rotate_fields(from_source[i] >> 16, 7);
        words[i] = is_low ? (words[i] & 0xFFFF0000) | stored : (words[i] & 0xFFFF) | rotate_fields(stored, 8) << 16;
    }
}

FOR_EACH_VECTOR_WIDTH void dst_read_16_bits(const number_row *restrict dst, uint32_t row, uint32_t *restrict as_fp32,
                                            bool is_fp16)
{
    const uint32_t *words = dst[dst_row_of_16_bit_row(row)];
    bool is_low = row & DST_BLOCK_ROWS;
    for (int i = 0; i < ROW_VALUES; i++) {
        uint32_t stored = is_low ? words[i] & 0xFFFF : rotate_fields(words[i] >> 16, 7);
        uint32_t source = source_of_fp16(rotate_fields(stored, 5));
        as_fp32[i] = is_fp16 ? source + (source & EXPONENT_BITS ? (uint32_t)FP16_REBIAS << 23 : 0)
                             : rotate_fields(stored, 8) << 16;
    }
}
