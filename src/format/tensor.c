/* Each weight type to and from fp32. The quantisers write the bytes that GGUF's own tools write, except for Q4_K
 * and Q6_K: there those tools search for the best scales, and these take them from the extremes. */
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

/* Without branches, so that a loop of it is vectorised. */
float float_of_f16(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & F16_SIGN) << 16, magnitude = half & (F16_SIGN - 1);
    uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * 0x1p-24F),
             is_subnormal = -(uint32_t)(magnitude < F16_SMALLEST_NORMAL);
    uint32_t normal = ((magnitude << F16_DROPPED_BITS) + F16_REBIAS) | (magnitude >= F16_INFINITY ? F32_INFINITY : 0);
    return float_of_bits(sign | (subnormal & is_subnormal) | (normal & ~is_subnormal));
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

/* The first value of the greatest magnitude, with its sign. */
static float extreme_of(const float *values, size_t count)
{
    float extreme = values[0];
    for (size_t i = 1; i < count; i++)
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
        float scale = fabsf(extreme_of(values, QUANT_BLOCK)) / 127, inverse = inverse_of(scale);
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

/* For a value from -bias to bias. */
static unsigned biased_code(float scaled, unsigned bias)
{
    float shifted = scaled + ((float)bias + 0.5F);
    return shifted < (float)(2 * bias) ? (unsigned)shifted : 2 * bias - 1;
}

static void q4_0_from_float(const float *values, void *stored, size_t count)
{
    for (size_t b = 0; b < count / QUANT_BLOCK; b++, values += QUANT_BLOCK) {
        float scale = extreme_of(values, QUANT_BLOCK) / -8, inverse = inverse_of(scale);
        struct block_q4_0 block = {.scale = f16_of_float(scale)};
        for (size_t i = 0; i < QUANT_BLOCK / 2; i++)
            block.codes[i] = (uint8_t)(biased_code(values[i] * inverse, 8) |
                                       biased_code(values[QUANT_BLOCK / 2 + i] * inverse, 8) << 4);
        STORE(block, stored, b);
    }
}

static void q5_0_to_float(const void *stored, float *values, size_t count)
{
    for (size_t b = 0; b < count / QUANT_BLOCK; b++, values += QUANT_BLOCK) {
        struct block_q5_0 block;
        LOAD(block, stored, b);
        float scale = float_of_f16(block.scale);
        int8_t codes[QUANT_BLOCK];
        q5_0_codes((const uint8_t *)&block, codes);
        for (size_t i = 0; i < QUANT_BLOCK; i++)
            values[i] = scale * (float)codes[i];
    }
}

static void q5_0_from_float(const float *values, void *stored, size_t count)
{
    for (size_t b = 0; b < count / QUANT_BLOCK; b++, values += QUANT_BLOCK) {
        float scale = extreme_of(values, QUANT_BLOCK) / -16, inverse = inverse_of(scale);
        struct block_q5_0 block = {.scale = f16_of_float(scale)};
        for (size_t i = 0; i < QUANT_BLOCK; i++) {
            unsigned code = biased_code(values[i] * inverse, 16);
            block.codes[i % 16] |= (code & 15) << i / 16 * 4;
            block.high_bits[i / 8] |= code >> 4 << i % 8;
        }
        STORE(block, stored, b);
    }
}

/* The number of units, from `least` to `most`, that comes nearest to the value. */
static int nearest_multiple(float value, float unit, int least, int most)
{
    return (int)lroundf(fminf(fmaxf(value * inverse_of(unit), (float)least), (float)most));
}

/* The fp16 unit of which `most` reach the largest of the values. It is rounded up, since subnormals are coarse. */
static uint16_t unit_for(const float *values, size_t count, int most)
{
    float unit = fabsf(extreme_of(values, count)) / (float)most;
    uint16_t nearest = f16_of_float(unit);
    return nearest + (float_of_f16(nearest) < unit);
}

static void q4_k_to_float(const void *stored, float *values, size_t count)
{
    for (const struct block_q4_k *block = stored; count > 0; block++, count -= K_BLOCK)
        for (size_t b = 0; b < SUB_BLOCKS; b++, values += QUANT_BLOCK) {
            float step = float_of_f16(block->scale) * (float)q4_k_scale(block, b);
            float offset = float_of_f16(block->minimum_scale) * (float)q4_k_minimum(block, b);
            uint8_t codes[QUANT_BLOCK];
            q4_k_codes(block, b, codes);
            for (size_t i = 0; i < QUANT_BLOCK; i++)
                values[i] = step * (float)codes[i] - offset;
        }
}

static void q4_k_set_factors(struct block_q4_k *block, size_t b, int scale, int minimum)
{
    block->scales[b % 4] |= b < 4 ? scale : scale >> 4 << 6;
    block->minimums[b % 4] |= b < 4 ? minimum : minimum >> 4 << 6;
    if (b >= 4)
        block->last_nibbles[b - 4] = (uint8_t)((minimum & 15) << 4 | (scale & 15));
}

static void q4_k_from_float(const float *values, void *stored, size_t count)
{
    for (struct block_q4_k *block = stored; count > 0; block++, count -= K_BLOCK) {
        float offsets[SUB_BLOCKS] = {0}, steps[SUB_BLOCKS] = {0};
        for (size_t i = 0; i < K_BLOCK; i++)
            offsets[i / QUANT_BLOCK] = fmaxf(offsets[i / QUANT_BLOCK], -values[i]);
        for (size_t i = 0; i < K_BLOCK; i++)
            steps[i / QUANT_BLOCK] = fmaxf(steps[i / QUANT_BLOCK], (values[i] + offsets[i / QUANT_BLOCK]) / 15);
        *block = (struct block_q4_k){.scale = unit_for(steps, SUB_BLOCKS, 63),
                                     .minimum_scale = unit_for(offsets, SUB_BLOCKS, 63)};
        float step_unit = float_of_f16(block->scale), offset_unit = float_of_f16(block->minimum_scale);
        for (size_t b = 0; b < SUB_BLOCKS; b++, values += QUANT_BLOCK) {
            int scale = nearest_multiple(steps[b], step_unit, 1, 63);
            int minimum = nearest_multiple(offsets[b], offset_unit, 0, 63);
            q4_k_set_factors(block, b, scale, minimum);
            float step = step_unit * (float)scale, offset = offset_unit * (float)minimum;
            for (size_t i = 0; i < QUANT_BLOCK; i++)
                block->codes[b / 2][i] |= nearest_multiple(values[i] + offset, step, 0, 15) << b % 2 * 4;
        }
    }
}

static void q6_k_to_float(const void *stored, float *values, size_t count)
{
    for (const struct block_q6_k *block = stored; count > 0; block++, count -= K_BLOCK) {
        float unit = float_of_f16(block->scale);
        for (size_t b = 0; b < SUB_BLOCKS; b++, values += QUANT_BLOCK) {
            int8_t codes[QUANT_BLOCK];
            q6_k_codes(block, b, codes);
            for (size_t run = 0; run < QUANT_BLOCK / Q6_K_RUN; run++) {
                float step = unit * (float)q6_k_scale(block, b, run);
                for (size_t i = run * Q6_K_RUN; i < (run + 1) * Q6_K_RUN; i++)
                    values[i] = step * (float)codes[i];
            }
        }
    }
}

static void q6_k_from_float(const float *values, void *stored, size_t count)
{
    for (struct block_q6_k *block = stored; count > 0; block++, count -= K_BLOCK, values += K_BLOCK) {
        float steps[K_BLOCK / Q6_K_RUN];
        for (size_t run = 0; run < COUNT_OF(steps); run++)
            steps[run] = extreme_of(values + run * Q6_K_RUN, Q6_K_RUN) / -32;
        *block = (struct block_q6_k){.scale = unit_for(steps, COUNT_OF(steps), INT8_MAX)};
        float unit = float_of_f16(block->scale);
        for (size_t run = 0; run < COUNT_OF(steps); run++)
            block->scales[run / 2][run % 2] = (int8_t)nearest_multiple(steps[run], unit, INT8_MIN, INT8_MAX);
        for (size_t b = 0; b < SUB_BLOCKS; b++)
            for (size_t i = 0; i < QUANT_BLOCK; i++) {
                float step = unit * (float)q6_k_scale(block, b, i / Q6_K_RUN);
                int code = nearest_multiple(values[b * QUANT_BLOCK + i], step, -32, 31) + 32;
                block->low_bits[b / 4][b % 2][i] |= (code & 15) << b % 4 / 2 * 4;
                block->high_bits[b / 4][i] |= code >> 4 << b % 4 * 2;
            }
    }
}

const struct weight_traits weight_traits[WEIGHT_TYPE_COUNT] = {
    [WEIGHT_F32] = {"F32", 1, sizeof(float), f32_to_float, f32_from_float},
    [WEIGHT_F16] = {"F16", 1, sizeof(uint16_t), f16_to_float, f16_from_float},
    [WEIGHT_BF16] = {"BF16", 1, sizeof(uint16_t), bf16_to_float, bf16_from_float},
    [WEIGHT_Q8_0] = {"Q8_0", QUANT_BLOCK, sizeof(struct block_q8_0), q8_0_to_float, q8_0_from_float},
    [WEIGHT_Q4_0] = {"Q4_0", QUANT_BLOCK, sizeof(struct block_q4_0), q4_0_to_float, q4_0_from_float},
    [WEIGHT_Q4_K] = {"Q4_K", K_BLOCK, sizeof(struct block_q4_k), q4_k_to_float, q4_k_from_float},
    [WEIGHT_Q6_K] = {"Q6_K", K_BLOCK, sizeof(struct block_q6_k), q6_k_to_float, q6_k_from_float},
    [WEIGHT_Q5_0] = {"Q5_0", QUANT_BLOCK, sizeof(struct block_q5_0), q5_0_to_float, q5_0_from_float},
};
