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

/* A half's sum is within 16 bits, so one reduction adds up both. */
INLINE void quantise_block(const float *values, struct input_block *block)
{
    ints largest = (ints)splat(INT8_MAX * FLT_MIN); /* from there up, the scale has an inverse */
    UNROLLED
    for (int i = 0; i < QUANT_BLOCK; i += LANES)
        largest = larger_bits(largest, (ints)load(values + i) & INT32_MAX);
    UNROLLED
    for (int level = 0; level < LANE_BITS; level++)
        largest = larger_bits(largest, (ints)exchange_lanes((floats)largest, 1 << level));
    floats inverse = INT8_MAX / (floats)largest;
    words sums = {0};
    UNROLLED
    for (int i = 0; i < QUANT_BLOCK; i += LANES) {
        words codes = (words)multiply_add(load(values + i), inverse, splat(ROUNDING_SHIFT));
        *(bytes *)(block->codes + i) = __builtin_convertvector(__builtin_convertvector(codes, halves),
                                                               bytes); /* in one step GCC goes lane by lane */
        sums += ((codes & UINT8_MAX) ^ Q8_0_BIAS) << i / SHORT_RUN * 16;
    }
    UNROLLED
    for (int level = 0; level < LANE_BITS; level++)
        sums += (words)exchange_lanes((floats)sums, 1 << level);
    int32_t first_half = (int32_t)(sums[0] & UINT16_MAX) - SHORT_RUN * Q8_0_BIAS;
    int32_t second_half = (int32_t)(sums[0] >> 16) - SHORT_RUN * Q8_0_BIAS;
    block->scale = ((floats)largest)[0] / INT8_MAX; /* integers cannot carry a NaN on, so this does */
    block->first_half_correction = -Q8_0_BIAS * first_half;
    block->correction = -Q8_0_BIAS * (first_half + second_half);
}

static void quantise(const float *values, void *inputs, uint32_t count)
{
    for (size_t i = 0; i < count / QUANT_BLOCK; i++)
        quantise_block(values + i * QUANT_BLOCK, (struct input_block *)inputs + i);
}

static void round_to_bf16(const float *values, void *inputs, uint32_t count)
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
