/* The kernels that take one row. */
#pragma once

#include <float.h>

#include "cpu/kernels/body/vector.h"

typedef int8_t bytes VECTOR_OF(int8_t);

static void quantise(const float *values, struct input_block *blocks, uint32_t count)
{
    for (struct input_block *block = blocks; block < blocks + count / QUANT_BLOCK; block++, values += QUANT_BLOCK) {
        floats largest = splat(INT8_MAX * FLT_MIN); /* from there up, the scale has an inverse */
        for (int i = 0; i < QUANT_BLOCK; i += LANES)
            largest = larger(largest, (floats)((ints)load(values + i) & INT32_MAX));
        float scale = largest_lane(largest) / INT8_MAX, inverse = 1 / scale;
        floats half_sums[2] = {0};
        UNROLLED
        for (int i = 0; i < QUANT_BLOCK; i += LANES) {
            floats codes = round_to_whole(load(values + i) * inverse);
            *(bytes *)(block->codes + i) = __builtin_convertvector(__builtin_convertvector(codes, ints), bytes);
            half_sums[i / SHORT_RUN] += codes;
        }
        float first_half = sum_of_lanes(half_sums[0]), total = first_half + sum_of_lanes(half_sums[1]);
        block->scale = isnan(total) ? NAN : scale; /* integers cannot carry a NaN on, so the scale does */
        block->negated_sum = isnan(total) ? 0 : (int16_t)-total;
        block->negated_first_half = isnan(total) ? 0 : (int16_t)-first_half;
    }
}

INLINE float dot(const float *a, const float *b, uint32_t count)
{
    floats products = splat(0);
    size_t whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        products = multiply_add(load(a + i), load(b + i), products);
    float sum = sum_of_lanes(products);
    for (size_t i = whole; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

INLINE floats silu(floats x)
{
    return x / (1 + exponential(-x));
}

static void rms_norm(const float *a, const float *weight, float epsilon, float *out, uint32_t count)
{
    float factor = 1 / sqrtf(dot(a, a, count) / (float)count + epsilon);
    size_t whole = count - count % LANES;
    for (size_t i = 0; i < whole; i += LANES)
        store(out + i, load(a + i) * factor * load(weight + i));
    for (size_t i = whole; i < count; i++)
        out[i] = a[i] * factor * weight[i];
}

static void add(const float *a, const float *b, float *out, uint32_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store(out + i, load(a + i) + load(b + i));
}

static void swiglu(const float *a, const float *b, float *out, uint32_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store(out + i, silu(load(a + i)) * load(b + i));
}

static void gate(const float *a, const float *b, float *out, uint32_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store(out + i, load(a + i) / (1 + exponential(-load(b + i))));
}

static void scale_row(const float *a, float factor, float *out, uint32_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store(out + i, load(a + i) * factor);
}

static void add_scaled(const float *a, float factor, float *sum, uint32_t count)
{
    for (size_t i = 0; i < count; i += LANES)
        store(sum + i, multiply_add(load(a + i), splat(factor), load(sum + i)));
}
