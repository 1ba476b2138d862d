/* The sampler's passes over a whole vocabulary. A NaN counts as minus infinity. */
#pragma once

#include "cpu/kernels/body/vector.h"

INLINE floats load_logits(const float *logits, size_t count)
{
    floats x = load_up_to(logits, count);
    for (size_t i = count; i < LANES; i++)
        x[i] = -INFINITY;
    return choose(x > -INFINITY, x, splat(-INFINITY));
}

static float largest_logit(const float *logits, uint32_t count)
{
    floats largest = splat(-INFINITY);
    for (size_t i = 0; i < count; i += LANES)
        largest = larger(largest, load_logits(logits + i, count - i));
    return largest_lane(largest);
}

static float weigh_logits(const float *logits, float best, float factor, float *weights, uint32_t count)
{
    floats sum = splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        floats each = exponential((load_logits(logits + i, count - i) - best) * factor);
        store_up_to(weights + i, each, count - i);
        sum += each;
    }
    return sum_of_lanes(sum);
}
