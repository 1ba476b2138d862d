/* Each weight type to fp32, and the floats back again. */
#include "format/tensor.h"

#include "format/block.h"
#include "format/quantisers.h"

static void f32_to_float(const void *stored, float *values, size_t count)
{
    memcpy(values, stored, count * sizeof *values);
}

static void f32_from_float(const float *values, void *stored, size_t count)
{
    memcpy(stored, values, count * sizeof *values);
}

#define HALF_CONVERSIONS(name)                                                                    \
    static void name##_to_float(const void *stored, float *values, size_t count)                  \
    {                                                                                             \
        for (size_t i = 0; i < count; i++)                                                        \
            values[i] = float_of_##name(half_at((const uint8_t *)stored + i * sizeof(uint16_t))); \
    }                                                                                             \
    static void name##_from_float(const float *values, void *stored, size_t count)                \
    {                                                                                             \
        for (size_t i = 0; i < count; i++) {                                                      \
            uint16_t half = name##_of_float(values[i]);                                           \
            memcpy((uint8_t *)stored + i * sizeof half, &half, sizeof half);                      \
        }                                                                                         \
    }
HALF_CONVERSIONS(f16)
HALF_CONVERSIONS(bf16)

FOR_ONE_TYPE void blocks_to_float(enum weight_type type, const uint8_t *stored, float *values, size_t count)
{
    for (size_t first = 0; first < count; first += codings[type].values, stored += codings[type].bytes) {
        struct block block;
        read_block(type, stored, &block);
        for (size_t b = 0; b < codings[type].values / QUANT_BLOCK; b++)
            sub_block_to_float(type, &block, b, values + first + b * QUANT_BLOCK);
    }
}

#define TO_FLOAT(name, ...)                                                      \
    static void name##_to_float(const void *stored, float *values, size_t count) \
    {                                                                            \
        blocks_to_float(WEIGHT_##name, stored, values, count);                   \
    }
QUANTISED_TYPES(TO_FLOAT)

#define TRAITS(name, values, bytes, ...) \
    [WEIGHT_##name] = {#name, values, bytes, name##_to_float, QUANTISER_OF(WEIGHT_##name)},

const struct weight_traits weight_traits[WEIGHT_TYPE_COUNT] = {
    [WEIGHT_F32] = {"F32", 1, sizeof(float), f32_to_float, f32_from_float},
    [WEIGHT_F16] = {"F16", 1, sizeof(uint16_t), f16_to_float, f16_from_float},
    [WEIGHT_BF16] = {"BF16", 1, sizeof(uint16_t), bf16_to_float, bf16_from_float},
    QUANTISED_TYPES(TRAITS)};
