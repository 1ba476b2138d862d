/* The kernels that take one row. */
#pragma once

#include "cpu/kernels/body/vector.h"

INLINE float dot_floats(const float *a, const float *b, uint32_t count)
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
    float factor = 1 / sqrtf(dot_floats(a, a, count) / (float)count + epsilon);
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

static void rope(const struct rope *rope, struct turns turns, const float *a, float *out, uint32_t count)
{
    const size_t size = rope->head_size, turned = rope->turned, pairs = turned / 2;
    for (const float *end = a + count; a < end; a += size, out += size) {
        for (size_t i = 0; rope->pairing == ROPE_ADJACENT && i < turned; i += LANES) {
            floats x = load_up_to(a + i, turned - i), partners = exchange_lanes(x, 1);
            store_up_to(out + i, x * load(turns.cosines + i) + partners * load(turns.sines + i), turned - i);
        }
        for (size_t i = 0; rope->pairing == ROPE_HALVES && i < pairs; i += LANES) {
            floats x = load_up_to(a + i, pairs - i), y = load_up_to(a + pairs + i, pairs - i);
            floats cosines = load(turns.cosines + i), sines = load(turns.sines + i);
            store_up_to(out + i, x * cosines - y * sines, pairs - i);
            store_up_to(out + pairs + i, x * sines + y * cosines, pairs - i);
        }
        if (out != a)
            memcpy(out + turned, a + turned, (size - turned) * sizeof(float));
    }
}
