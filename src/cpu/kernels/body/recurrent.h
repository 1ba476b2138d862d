/* The kernels of the ops that carry state. Each takes one row, so a chunk has the bits of one row at a time. */
#pragma once

#include "cpu/kernels/body/rows.h"

static void convolve(const float *const *inputs, const float *const *weights, uint32_t taps, float *out, uint32_t count)
{
    for (size_t i = 0; i < count; i += LANES) {
        floats sum = splat(0);
        for (uint32_t tap = 0; tap < taps; tap++)
            sum = multiply_add(load(inputs[tap] + i), load(weights[tap] + i), sum);
        store(out + i, silu(sum));
    }
}

enum { DELTA_VECTORS = 4 }; /* with two sums for each, enough in flight to hide their latency */

/* What q and k are to be multiplied by, and their dot product once they have been. */
struct delta_factors {
    float q, k, overlap;
};

/* The columns of S go their own ways, a lane each. The first pass finds what the old S recalls for both k and q, since
 * the new S recalls for q only that and the correction's part. The second pass then only writes.
 * `values` holds v, and receives the output. */
INLINE void delta_columns(const struct delta_step *step, struct delta_factors factors, const float *before,
                          float *after, float *values)
{
    floats for_k[DELTA_VECTORS] = {0}, for_q[DELTA_VECTORS] = {0}, corrections[DELTA_VECTORS];
    const float *q = step->q, *k = step->k;
    const size_t key_size = step->key_size;
    for (size_t i = 0; i < key_size; i++) {
        UNROLLED
        for (int v = 0; v < DELTA_VECTORS; v++) {
            floats state = load(before + i * STRIP + v * LANES);
            if (v * LANES * sizeof(float) % CACHE_LINE == 0)
                __builtin_prefetch(after + i * STRIP + v * LANES, 1);
            for_k[v] = multiply_add(state, splat(k[i]), for_k[v]);
            for_q[v] = multiply_add(state, splat(q[i]), for_q[v]);
        }
    }
    const float decay = step->decay;
    UNROLLED
    for (int v = 0; v < DELTA_VECTORS; v++) {
        floats correction = (load(values + v * LANES) - for_k[v] * (decay * factors.k)) * step->strength;
        store(values + v * LANES, for_q[v] * (decay * factors.q) + correction * factors.overlap);
        corrections[v] = correction * factors.k;
    }
    for (size_t i = 0; i < key_size; i++) {
        floats key = splat(k[i]);
        UNROLLED
        for (int v = 0; v < DELTA_VECTORS; v++) {
            size_t at = i * STRIP + v * LANES;
            store(after + at, multiply_add(corrections[v], key, load(before + at) * decay));
        }
    }
}

static void delta_rule(const struct delta_step *step)
{
    uint32_t size = step->key_size;
    struct delta_factors factors = {.q = 1 / sqrtf((dot_floats(step->q, step->q, size) + step->epsilon) * (float)size),
                                    .k = 1 / sqrtf(dot_floats(step->k, step->k, size) + step->epsilon)};
    factors.overlap = dot_floats(step->q, step->k, size) * factors.q * factors.k;
    for (size_t strip = 0; strip < step->value_size; strip += STRIP) {
        size_t count = MIN(step->value_size - strip, STRIP);
        float values[STRIP] = {0};
        memcpy(values, step->v + strip, count * sizeof(float));
        for (size_t i = 0; i < count; i += DELTA_VECTORS * LANES)
            delta_columns(step, factors, step->before + strip * size + i, step->after + strip * size + i, values + i);
        memcpy(step->out + strip, values, count * sizeof(float));
    }
}
