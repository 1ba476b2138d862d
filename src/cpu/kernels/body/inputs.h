/* A matmul's inputs in the forms that its integer and BF16 products take. */
#pragma once

#include <float.h>

#include "cpu/kernels/body/vector.h"

typedef int8_t bytes VECTOR_OF(int8_t);

/* Magnitudes are ordered as their bits are, with NaN above all. Compilers make the loop one instruction. */
INLINE ints larger_bits(ints a, ints b)
{
    for (int i = 0; i < LANES; i++)
        a[i] = MAX(a[i], b[i]);
    return a;
}

enum { BLOCK_VECTORS = QUANT_BLOCK / LANES };

/* In every lane, the largest of some magnitudes. Negative numbers are passed over. */
INLINE floats largest_magnitude(const ints bits[BLOCK_VECTORS])
{
    ints largest = (ints)splat(INT8_MAX * FLT_MIN); /* from there up, the scale has an inverse */
    UNROLLED
    for (int i = 0; i < BLOCK_VECTORS; i++)
        largest = larger_bits(largest, bits[i]);
    UNROLLED
    for (int level = 0; level < LANE_BITS; level++)
        largest = larger_bits(largest, (ints)exchange_lanes((floats)largest, 1 << level));
    return (floats)largest;
}

/* In every lane, the value that the code INT8_MAX stands for. For pairs, its sign puts the block's largest magnitude at
 * -INT8_MAX, so MOST_PAIRED_CODE seldom costs any precision. */
INLINE floats reach_of(const float *values, enum input_form form)
{
    ints positive[BLOCK_VECTORS], negative[BLOCK_VECTORS], either[BLOCK_VECTORS];
    UNROLLED
    for (int i = 0; i < BLOCK_VECTORS; i++) {
        positive[i] = (ints)load(values + i * LANES);
        negative[i] = positive[i] ^ INT32_MIN;
        either[i] = positive[i] & INT32_MAX;
    }
    if (form != INPUT_PAIRS)
        return largest_magnitude(either);
    floats above = largest_magnitude(positive), below = largest_magnitude(negative);
    ints flips = (ints)above > (ints)below;
    floats lesser = choose(flips, below, above) * ((float)INT8_MAX / MOST_PAIRED_CODE);
    return (floats)(larger_bits((ints)choose(flips, above, below), (ints)lesser) | (flips & INT32_MIN));
}

INLINE uint32_t sum_of_words(words x)
{
    UNROLLED
    for (int level = 0; level < LANE_BITS; level++)
        x += (words)exchange_lanes((floats)x, 1 << level);
    return x[0];
}

/* A half's sum is within 16 bits, so one reduction adds up both. */
INLINE void quantise_block(const float *values, enum input_form form, struct input_block *block)
{
    const floats reach = reach_of(values, form), inverse = INT8_MAX / reach;
    words biased[BLOCK_VECTORS], sums = {0}, products = {0};
    UNROLLED
    for (int i = 0; i < BLOCK_VECTORS; i++) {
        words codes = (words)multiply_add(load(values + i * LANES), inverse, splat(ROUNDING_SHIFT));
        *(bytes *)(block->codes + i * LANES) = __builtin_convertvector(__builtin_convertvector(codes, halves),
                                                                       bytes); /* in one step GCC goes lane by lane */
        biased[i] = (codes & UINT8_MAX) ^ Q8_0_BIAS;
        sums += biased[i] << i * LANES / SHORT_RUN * 16;
    }
    const uint32_t both = sum_of_words(sums);
    int32_t first_half = (int32_t)(both & UINT16_MAX) - SHORT_RUN * Q8_0_BIAS;
    int32_t second_half = (int32_t)(both >> 16) - SHORT_RUN * Q8_0_BIAS;
    block->scale = reach[0] / INT8_MAX; /* integers cannot carry a NaN on, so this does */
    block->correction = -Q8_0_BIAS * (first_half + second_half);
    UNROLLED
    for (int i = 0; i < BLOCK_VECTORS / 2; i++)
        products += biased[i] * (biased[BLOCK_VECTORS / 2 + i] - Q8_0_BIAS);
    if (form == INPUT_PAIRS) {
        block->pair_excess[0] = ROUNDING_SHIFT + (float)(int32_t)sum_of_words(products);
        block->pair_excess[1] = block->pair_excess[0] + (float)(PAIRED_BIAS * (first_half + second_half));
    } else {
        block->half_corrections[0] = -Q8_0_BIAS * first_half;
        block->half_corrections[1] = -Q8_0_BIAS * second_half;
    }
}

INLINE void quantise_as(enum input_form form, const float *values, struct input_block *blocks, uint32_t count)
{
    for (size_t i = 0; i < count / QUANT_BLOCK; i++)
        quantise_block(values + i * QUANT_BLOCK, form, blocks + i);
}

static void quantise(const float *values, void *inputs, uint32_t count)
{
    quantise_as(INPUT_BLOCKS, values, inputs, count);
}

INLINE void quantise_for_pairs(const float *values, void *inputs, uint32_t count)
{
    quantise_as(INPUT_PAIRS, values, inputs, count);
}

INLINE void round_to_bf16(const float *values, void *inputs, uint32_t count)
{
    uint16_t *rounded = inputs;
    for (size_t i = 0; i < count; i += LANES) {
        floats x = load_up_to(values + i, count - i);
        words nearest = (words)x + INT16_MAX + ((words)x >> 16 & 1);
        words kept = (words)choose(x == x, (floats)nearest, splat(NAN)); // NOLINT(misc-redundant-expression)
        *(halves *)(rounded + i) = __builtin_convertvector(kept >> 16, halves);
    }
    memset(rounded + count, 0, (ROUND_UP(count, STRIP) - count) * sizeof *rounded);
}
