/* Each weight type to and from fp32. The quantisers write the bytes that GGUF's own tools write. */
#include "format/tensor.h"

#include <math.h>
#include <string.h>

static const uint32_t F32_SIGN = 0x80000000U, F32_INFINITY = 0x7f800000U;
enum {
    F16_SIGN = 0x8000,
    F16_INFINITY = 0x7c00,
    F16_QUIET = 0x200,
    F16_SMALLEST_NORMAL = 0x400,
    F16_DROPPED_BITS = 23 - 10,
    F16_REBIAS = (127 - 15) << 23,
    BF16_QUIET = 0x40,
};

static uint32_t shift_to_nearest_even(uint32_t bits, unsigned shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

float float_of_f16(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & F16_SIGN) << 16, magnitude = half & (F16_SIGN - 1);
    if (magnitude >= F16_INFINITY)
        return float_of_bits(sign | F32_INFINITY | magnitude << F16_DROPPED_BITS);
    if (magnitude < F16_SMALLEST_NORMAL)
        return float_of_bits(sign | bits_of_float((float)magnitude * 0x1p-24F));
    return float_of_bits(sign | ((magnitude << F16_DROPPED_BITS) + F16_REBIAS));
}

uint16_t f16_of_float(float value)
{
    uint32_t sign = (bits_of_float(value) & F32_SIGN) >> 16;
    float magnitude = fabsf(value);
    if (isnan(value))
        return (uint16_t)(sign | F16_INFINITY | F16_QUIET);
    if (magnitude >= 0x1p16F)
        return (uint16_t)(sign | F16_INFINITY);
    if (magnitude < 0x1p-14F) /* floats from 0.5 up are 2^-24 apart, as subnormal halves are: the sum rounds */
        return (uint16_t)(sign | (bits_of_float(magnitude + 0.5F) - bits_of_float(0.5F)));
    return (uint16_t)(sign | shift_to_nearest_even(bits_of_float(magnitude) - F16_REBIAS, F16_DROPPED_BITS));
}

uint16_t bf16_of_float(float value)
{
    uint32_t bits = bits_of_float(value);
    return (uint16_t)(isnan(value) ? bits >> 16 | BF16_QUIET : shift_to_nearest_even(bits, 16));
}

/* Element i of an array at any address. */
#define LOAD(element, array, i) memcpy(&(element), (const char *)(array) + (i) * sizeof(element), sizeof(element))
#define STORE(element, array, i) memcpy((char *)(array) + (i) * sizeof(element), &(element), sizeof(element))

static void f32_to_float(const void *stored, float *values, size_t count)
{
    memcpy(values, stored, count * sizeof *values);
}

static void f32_from_float(const float *values, void *stored, size_t count)
{
    memcpy(stored, values, count * sizeof *values);
}

static inline void widen(const void *stored, float *values, size_t count, float (*float_of)(uint16_t))
{
    for (size_t i = 0; i < count; i++) {
        uint16_t half;
        LOAD(half, stored, i);
        values[i] = float_of(half);
    }
}

static inline void narrow(const float *values, void *stored, size_t count, uint16_t (*half_of)(float))
{
    for (size_t i = 0; i < count; i++) {
        uint16_t half = half_of(values[i]);
        STORE(half, stored, i);
    }
}

static void f16_to_float(const void *stored, float *values, size_t count)
{
    widen(stored, values, count, float_of_f16);
}

static void f16_from_float(const float *values, void *stored, size_t count)
{
    narrow(values, stored, count, f16_of_float);
}

static void bf16_to_float(const void *stored, float *values, size_t count)
{
    widen(stored, values, count, float_of_bf16);
}

static void bf16_from_float(const float *values, void *stored, size_t count)
{
    narrow(values, stored, count, bf16_of_float);
}

/* The block's first value of the greatest magnitude, with its sign. */
static float extreme_of(const float *values)
{
    float extreme = values[0];
    for (size_t i = 1; i < QUANT_BLOCK; i++)
        if (fabsf(values[i]) > fabsf(extreme))
            extreme = values[i];
    return extreme;
}

static float inverse_of(float scale)
{
    return isnormal(scale) ? 1 / scale : 0;
}

static void q8_0_to_float(const void *stored, float *values, size_t count)
{
    for (size_t b = 0; b < count / QUANT_BLOCK; b++, values += QUANT_BLOCK) {
        struct block_q8_0 block;
        LOAD(block, stored, b);
        float scale = float_of_f16(block.scale);
        for (size_t i = 0; i < QUANT_BLOCK; i++)
            values[i] = scale * (float)block.codes[i];
    }
}

static void q8_0_from_float(const float *values, void *stored, size_t count)
{
    for (size_t b = 0; b < count / QUANT_BLOCK; b++, values += QUANT_BLOCK) {
        float scale = fabsf(extreme_of(values)) / 127, inverse = inverse_of(scale);
        struct block_q8_0 block = {.scale = f16_of_float(scale)};
        for (size_t i = 0; i < QUANT_BLOCK; i++)
            block.codes[i] = (int8_t)lroundf(values[i] * inverse);
        STORE(block, stored, b);
    }
}

static void q4_0_to_float(const void *stored, float *values, size_t count)
{
    for (size_t b = 0; b < count / QUANT_BLOCK; b++, values += QUANT_BLOCK) {
        struct block_q4_0 block;
        LOAD(block, stored, b);
        float scale = float_of_f16(block.scale);
        for (size_t i = 0; i < QUANT_BLOCK / 2; i++) {
            values[i] = scale * (float)((block.codes[i] & 15) - 8);
            values[QUANT_BLOCK / 2 + i] = scale * (float)((block.codes[i] >> 4) - 8);
        }
    }
}

static unsigned q4_0_code(float scaled)
{
    float shifted = scaled + 8.5F;
    return shifted < 15 ? (unsigned)shifted : 15;
}

static void q4_0_from_float(const float *values, void *stored, size_t count)
{
    for (size_t b = 0; b < count / QUANT_BLOCK; b++, values += QUANT_BLOCK) {
        float scale = extreme_of(values) / -8, inverse = inverse_of(scale);
        struct block_q4_0 block = {.scale = f16_of_float(scale)};
        for (size_t i = 0; i < QUANT_BLOCK / 2; i++)
            block.codes[i] =
                (uint8_t)(q4_0_code(values[i] * inverse) | q4_0_code(values[QUANT_BLOCK / 2 + i] * inverse) << 4);
        STORE(block, stored, b);
    }
}

const struct weight_traits weight_traits[WEIGHT_TYPE_COUNT] = {
    [WEIGHT_F32] = {"F32", 1, sizeof(float), f32_to_float, f32_from_float},
    [WEIGHT_F16] = {"F16", 1, sizeof(uint16_t), f16_to_float, f16_from_float},
    [WEIGHT_BF16] = {"BF16", 1, sizeof(uint16_t), bf16_to_float, bf16_from_float},
    [WEIGHT_Q8_0] = {"Q8_0", QUANT_BLOCK, sizeof(struct block_q8_0), q8_0_to_float, q8_0_from_float},
    [WEIGHT_Q4_0] = {"Q4_0", QUANT_BLOCK, sizeof(struct block_q4_0), q4_0_to_float, q4_0_from_float},
};
