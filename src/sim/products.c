/* The matrix unit's and the vector unit's multipliers. Loops over lanes have no branches, so that they vectorise. */
#include "base/numeric.h"
#include "sim/numbers.h"

#define INLINE static inline __attribute__((always_inline))

enum { GROUP = 8, NO_EXPONENT = -1024, LONGEST_SHIFT = 30 };

INLINE int32_t exponent_of(uint32_t bits)
{
    return (int32_t)(bits >> 23 & 0xFF);
}

INLINE int32_t sign_mask(uint32_t bits)
{
    return (int32_t)bits >> 31;
}

INLINE int32_t with_sign(int32_t magnitude, int32_t sign)
{
    return (magnitude ^ sign) - sign;
}

/* The place of a positive number's highest bit. Clearing a bit below it keeps the conversion from rounding up. */
INLINE int32_t top_bit(int32_t value)
{
    return exponent_of(bits_of_float((float)(value & ~(value >> 8)))) - 127;
}

/* Rounds halves upwards. */
INLINE int32_t shift_rounding(int32_t value, int32_t shift)
{
    return ((value * 2 >> MIN(shift, LONGEST_SHIFT)) + 1) >> 1;
}

/* ---- The matrix unit: sums of eight products at one exponent, then those two sums and Dst at another ---- */

struct factors {
    int32_t exponent[ROW_VALUES], digits[ROW_VALUES], sign[ROW_VALUES];
};

/* A phase takes `width` bits of each mantissa, from `shift` up. */
INLINE void split(const uint32_t *numbers, uint32_t mask, int shift, int width, struct factors *factors)
{
    for (int i = 0; i < ROW_VALUES; i++) {
        uint32_t mantissa = (numbers[i] & mask & MANTISSA_BITS) | HIDDEN_BIT;
        int32_t exponent = exponent_of(numbers[i] & mask);
        factors->exponent[i] = exponent ? exponent : NO_EXPONENT;
        factors->digits[i] = exponent ? (int32_t)(mantissa >> shift) & ((1 << width) - 1) : 0;
        factors->sign[i] = sign_mask(numbers[i]);
    }
}

struct sum {
    int32_t exponent[ROW_VALUES], digits[ROW_VALUES];
};

INLINE void sum_group(const struct factors *weights, const struct factors *input, int first, int32_t bias,
                      struct sum *sum)
{
    for (int i = 0; i < ROW_VALUES; i++) {
        int32_t largest = MAX(bias, 0) - bias;
#pragma GCC unroll 8
        for (int k = first; k < first + GROUP; k++)
            largest = MAX(largest, weights[k].exponent[i] + input->exponent[k]);
        int32_t total = 0;
#pragma GCC unroll 8
        for (int k = first; k < first + GROUP; k++) {
            int32_t shift = largest - weights[k].exponent[i] - input->exponent[k];
            total += with_sign(shift_rounding(weights[k].digits[i] * input->digits[k], shift),
                               weights[k].sign[i] ^ input->sign[k]);
        }
        sum->exponent[i] = largest + bias;
        sum->digits[i] = largest + bias > 0 ? total * (1 << 13) : 0;
    }
}

INLINE uint32_t add_to_dst(uint32_t old, int32_t exponent_0, int32_t digits_0, int32_t exponent_1, int32_t digits_1)
{
    int32_t old_exponent = exponent_of(old);
    int32_t old_digits = old_exponent ? (int32_t)((old & MANTISSA_BITS) | HIDDEN_BIT) : 0;
    int32_t exponent = MAX(MAX(exponent_0, exponent_1), old_exponent);
    int32_t total = with_sign(shift_rounding(old_digits, exponent - old_exponent), sign_mask(old)) +
                    shift_rounding(digits_0, exponent - exponent_0) + shift_rounding(digits_1, exponent - exponent_1);

    int32_t magnitude = with_sign(total, sign_mask((uint32_t)total));
    int32_t excess = top_bit(magnitude | 1) - 23;
    int32_t digits = shift_rounding(magnitude << MAX(-excess, 0), MAX(excess, 0));
    exponent += excess + (digits >> 24);
    uint32_t finite = (uint32_t)exponent << 23 | ((uint32_t)digits & MANTISSA_BITS);
    uint32_t result = ((uint32_t)total & SIGN_BIT) | (exponent >= 255 ? EXPONENT_BITS : finite);
    return (total != 0) & (exponent > 0) ? result : 0;
}

INLINE bool are_all_zero(const uint32_t *a, const uint32_t *b)
{
    uint32_t any = 0;
    for (int i = 0; i < ROW_VALUES; i++)
        any |= a[i] | b[i];
    return any == 0;
}

/* Weights give 5 bits to a phase and inputs 7; the second phase of each takes the bits after those. */
FOR_EACH_VECTOR_WIDTH void multiply_accumulate(const struct product *product, number_row *dst)
{
    bool low_weights = product->phase & 1;
    bool low_inputs = product->phase & 2;
    int32_t bias = (product->is_fp16 ? 127 - 2 * 15 : -127) - (low_weights ? 5 : 0) - (low_inputs ? 7 : 0);
    struct factors weights[ROW_VALUES];
    for (int k = 0; k < ROW_VALUES; k++)
        split(product->weights[k], product->weight_mask, low_weights ? 14 : 19, 5, &weights[k]);

    for (int row = 0; row < DST_BLOCK_ROWS; row++) {
        if (are_all_zero(product->inputs[row], dst[row]))
            continue;
        struct factors input;
        struct sum sums[2];
        split(product->inputs[row], product->input_mask, low_inputs ? 10 : 17, 7, &input);
        sum_group(weights, &input, 0, bias, &sums[0]);
        sum_group(weights, &input, GROUP, bias, &sums[1]);
        for (int i = 0; i < ROW_VALUES; i++)
            dst[row][i] =
                add_to_dst(dst[row][i], sums[0].exponent[i], sums[0].digits[i], sums[1].exponent[i], sums[1].digits[i]);
    }
}

/* ---- The vector unit: the product keeps three bits more than fp32, and subnormals are zero ---- */

INLINE int32_t digits_of(uint32_t bits)
{
    return exponent_of(bits) ? (int32_t)((bits & MANTISSA_BITS) | HIDDEN_BIT) : 0;
}

/* The top 28 bits of 24 by 24, the lowest of them standing for all that follow. */
INLINE int32_t multiply_digits(int32_t a, int32_t b)
{
    int32_t low = (a & 0xFFF) * (b & 0xFFF);
    int32_t middle = (a >> 12) * (b & 0xFFF) + (a & 0xFFF) * (b >> 12) + (low >> 12);
    return ((a >> 12) * (b >> 12) * 16 + (middle >> 8)) | (((middle & 0xFF) | (low & 0xFFF)) != 0);
}

/* What is shifted out is remembered, unless nothing is left. */
INLINE int32_t shift_sticking(int32_t digits, int32_t shift)
{
    shift = (int32_t)MIN((uint32_t)shift, LONGEST_SHIFT); /* never negative */
    int32_t kept = digits >> shift;
    return kept | ((kept != 0) & (kept << shift != digits));
}

INLINE uint32_t round_sum(int32_t total, int32_t exponent)
{
    int32_t excess = top_bit(total | 1) - 26;
    exponent += excess;
    excess += exponent <= 0;
    int32_t right = MAX(excess, 0);
    /* The hardware looks at these bits, not at all that it drops. */
    int32_t sticky = (excess > 0) & ((total & (excess | 1)) != 0);
    int32_t digits = (total << MAX(-excess, 0) >> right) | sticky;
    uint32_t result = ((uint32_t)MAX(exponent, 0) << 23) + ((uint32_t)digits >> 3 & MANTISSA_BITS);
    result += (digits & 7) + (result & 1) > 4;
    return exponent >= 255 ? EXPONENT_BITS : result < HIDDEN_BIT ? 0 : result;
}

INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c)
{
    const uint32_t not_a_number = 0x7FC00000;
    uint32_t product_sign = (a ^ b) & SIGN_BIT;
    int32_t product_exponent = exponent_of(a) + exponent_of(b) - 127;
    int32_t product = multiply_digits(digits_of(a), digits_of(b));
    uint32_t zero = product_sign & c;

    int32_t exponent = MAX(product_exponent, exponent_of(c));
    int32_t total = with_sign(shift_sticking(product, exponent - product_exponent), sign_mask(product_sign)) +
                    with_sign(shift_sticking(digits_of(c) * 8, exponent - exponent_of(c)), sign_mask(c));
    uint32_t result = ((uint32_t)total & SIGN_BIT) | round_sum(with_sign(total, sign_mask((uint32_t)total)), exponent);
    result = total == 0 ? zero : result;
    result = (product == 0) | (product_exponent < 0) ? (exponent_of(c) ? c : zero) : result;

    int32_t factor_is_infinite = (exponent_of(a) == 255) | (exponent_of(b) == 255);
    int32_t addend_is_infinite = exponent_of(c) == 255;
    int32_t is_invalid = (MAX(MAX(a & ~SIGN_BIT, b & ~SIGN_BIT), c & ~SIGN_BIT) > EXPONENT_BITS) |
                         (factor_is_infinite & (product == 0)) |
                         (factor_is_infinite & addend_is_infinite & (product_sign != (c & SIGN_BIT)));
    result = factor_is_infinite | (product_exponent >= 255) ? product_sign | EXPONENT_BITS : result;
    result = addend_is_infinite ? c : result;
    return is_invalid ? not_a_number : result;
}

FOR_EACH_VECTOR_WIDTH void fused_multiply_add(const uint32_t *a, uint32_t a_sign, const uint32_t *b, const uint32_t *c,
                                              uint32_t c_sign, uint32_t *restrict out)
{
    for (int lane = 0; lane < LANES; lane++)
        out[lane] = multiply_add(a[lane] ^ a_sign, b[lane], c[lane] ^ c_sign);
}
