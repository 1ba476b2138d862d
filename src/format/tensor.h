/* Weight types, and a tensor as it lies in a mapped file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/numeric.h"

enum weight_type { WEIGHT_F32, WEIGHT_F16, WEIGHT_BF16, WEIGHT_Q8_0, WEIGHT_Q4_0, WEIGHT_TYPE_COUNT };

enum { QUANT_BLOCK = 32 };

/* value[i] = scale * codes[i] */
struct block_q8_0 {
    uint16_t scale; /* fp16 */
    int8_t codes[QUANT_BLOCK];
};

/* value[i] = scale * (low nibble of codes[i] - 8); value[16 + i] likewise from the high nibble */
struct block_q4_0 {
    uint16_t scale; /* fp16 */
    uint8_t codes[QUANT_BLOCK / 2];
};

struct weight_traits {
    const char *name;
    uint32_t block_values, block_bytes;
    /* `count` is a multiple of block_values. `stored` may be at any address: safetensors aligns nothing. */
    void (*to_float)(const void *stored, float *values, size_t count);
    void (*from_float)(const float *values, void *stored, size_t count);
};

extern const struct weight_traits weight_traits[WEIGHT_TYPE_COUNT];

/* Row-major [rows][columns]; a vector has one row. As a matmul's weight, a row is one output. */
struct tensor {
    const char *name;
    enum weight_type type;
    uint32_t rows, columns;
    const void *data; /* borrowed; at any address */
};

static inline size_t tensor_row_bytes(const struct tensor *tensor)
{
    const struct weight_traits *traits = &weight_traits[tensor->type];
    return (size_t)(tensor->columns / traits->block_values) * traits->block_bytes;
}

static inline size_t tensor_bytes(const struct tensor *tensor)
{
    return tensor->rows * tensor_row_bytes(tensor);
}

static inline const uint8_t *tensor_row(const struct tensor *tensor, uint32_t row)
{
    return (const uint8_t *)tensor->data + row * tensor_row_bytes(tensor);
}

static inline void tensor_row_to_float(const struct tensor *tensor, uint32_t row, float *values)
{
    weight_traits[tensor->type].to_float(tensor_row(tensor, row), values, tensor->columns);
}

/* IEEE half precision and bfloat16, rounding to nearest even. */
float float_of_f16(uint16_t half);
uint16_t f16_of_float(float value);
uint16_t bf16_of_float(float value);

static inline float float_of_bf16(uint16_t half)
{
    return float_of_bits((uint32_t)half << 16);
}
