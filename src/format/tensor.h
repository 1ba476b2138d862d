/* Weight types, and a tensor as it lies in a mapped file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "format/half.h"

/* Each quantised one has a row in format/codings.h. */
enum weight_type {
    WEIGHT_F32,
    WEIGHT_F16,
    WEIGHT_BF16,
    WEIGHT_Q8_0,
    WEIGHT_Q4_0,
    WEIGHT_Q4_K,
    WEIGHT_Q6_K,
    WEIGHT_Q5_0,
    WRITABLE_TYPE_COUNT, /* the types from here on are only read */
    WEIGHT_Q4_1 = WRITABLE_TYPE_COUNT,
    WEIGHT_Q5_1,
    WEIGHT_Q2_K,
    WEIGHT_Q3_K,
    WEIGHT_Q5_K,
    WEIGHT_IQ2_S,
    WEIGHT_IQ3_XXS,
    WEIGHT_IQ3_S,
    WEIGHT_IQ4_NL,
    WEIGHT_IQ4_XS,
    WEIGHT_MXFP4,
    WEIGHT_TYPE_COUNT
};

enum {
    QUANT_BLOCK = 32,
    K_BLOCK = 256, /* the larger size of block, which is read as sub-blocks of QUANT_BLOCK values */
    SUB_BLOCKS = K_BLOCK / QUANT_BLOCK,
    SHORT_RUN = 16, /* the fewest values that share a scale: half a sub-block */
};

/* `count` is a multiple of block_values. `stored` may be at any address: safetensors aligns nothing. */
typedef void to_float_function(const void *stored, float *values, size_t count);
typedef void from_float_function(const float *values, void *stored, size_t count);

struct weight_traits {
    const char *name;
    uint32_t block_values, block_bytes;
    to_float_function *to_float;
    from_float_function *from_float; /* of a writable type */
};

extern const struct weight_traits weight_traits[WEIGHT_TYPE_COUNT];

/* Row-major [rows][columns]; a vector has one row, and further dimensions count as rows. As a matmul's weight, a row is
 * one output. */
struct tensor {
    const char *name;
    enum weight_type type;
    uint32_t rows, columns;
    const void *data; /* borrowed; at any address */

    /* In place of `data`, for rows that are picked from other tensors: where each run of `run_rows` starts. */
    const void *const *runs;
    uint32_t run_rows;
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
    if (tensor->runs)
        return (const uint8_t *)tensor->runs[row / tensor->run_rows] +
               row % tensor->run_rows * tensor_row_bytes(tensor);
    return (const uint8_t *)tensor->data + row * tensor_row_bytes(tensor);
}

static inline void tensor_row_to_float(const struct tensor *tensor, uint32_t row, float *values)
{
    weight_traits[tensor->type].to_float(tensor_row(tensor, row), values, tensor->columns);
}
