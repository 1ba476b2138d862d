/* IEEE half precision and bfloat16, rounding to nearest even. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/numeric.h"

enum {
    F16_SIGN = 0x8000,
    F16_MAGNITUDE = 0x7fff,
    F16_INFINITY = 0x7c00,
    F16_QUIET = 0x200,
    F16_SMALLEST_NORMAL = 0x400,
    F16_MANTISSA_BITS = 10,
    F16_DROPPED_BITS = 23 - F16_MANTISSA_BITS,
    F16_REBIAS = (127 - 15) << 23,
    BF16_MANTISSA_BITS = 7,
    BF16_QUIET = 0x40,
};

/* From any address. */
static inline uint16_t half_at(const void *stored)
{
    uint16_t half;
    memcpy(&half, stored, sizeof half);
    return half;
}

/* Without branches, so that a loop of it is vectorised. */
static inline float float_of_f16(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & F16_SIGN) << 16, magnitude = half & F16_MAGNITUDE;
    uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * 0x1p-24F),
             is_subnormal = -(uint32_t)(magnitude < F16_SMALLEST_NORMAL);
    uint32_t normal =
        ((magnitude << F16_DROPPED_BITS) + F16_REBIAS) | (magnitude >= F16_INFINITY ? bits_of_float(INFINITY) : 0);
    return float_of_bits(sign | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

static inline float float_of_bf16(uint16_t half)
{
    return float_of_bits((uint32_t)half << 16);
}

static inline uint32_t shift_to_nearest_even(uint32_t bits, unsigned shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static inline uint16_t f16_of_float(float value)
{
    uint32_t sign = bits_of_float(value) >> 16 & F16_SIGN;
    float magnitude = fabsf(value);
    if (isnan(value))
        return (uint16_t)(sign | F16_INFINITY | F16_QUIET);
    if (magnitude >= 0x1p16F)
        return (uint16_t)(sign | F16_INFINITY);
    if (magnitude < 0x1p-14F) /* floats from 0.5 up are 2^-24 apart, as subnormal halves are: the sum rounds */
        return (uint16_t)(sign | (bits_of_float(magnitude + 0.5F) - bits_of_float(0.5F)));
    return (uint16_t)(sign | shift_to_nearest_even(bits_of_float(magnitude) - F16_REBIAS, F16_DROPPED_BITS));
}

static inline uint16_t bf16_of_float(float value)
{
    uint32_t bits = bits_of_float(value);
    return (uint16_t)(isnan(value) ? bits >> 16 | BF16_QUIET : shift_to_nearest_even(bits, 16));
}
