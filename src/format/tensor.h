/* Weight types, and a tensor as it lies in a mapped file. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/numeric.h"

enum weight_type {
    WEIGHT_F32,
    WEIGHT_F16,
    WEIGHT_BF16,
    WEIGHT_Q8_0,
    WEIGHT_Q4_0,
    WEIGHT_Q4_K,
    WEIGHT_Q6_K,
    WEIGHT_Q5_0,
    WEIGHT_TYPE_COUNT
};

enum {
    QUANT_BLOCK = 32,
    K_BLOCK = 256, /* a block of Q4_K or Q6_K, which is read as sub-blocks of QUANT_BLOCK values */
    SUB_BLOCKS = K_BLOCK / QUANT_BLOCK,
    Q6_K_RUN = 16, /* the values that share a scale: half a sub-block */
};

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

/* value[i] = scale * (the nibble that Q4_0 would have + 16 * bit i of high_bits - 16) */
struct block_q5_0 {
    uint16_t scale; /* fp16 */
    uint8_t high_bits[QUANT_BLOCK / 8];
    uint8_t codes[QUANT_BLOCK / 2];
};

/* The nibbles of a block of Q4_0 or Q5_0, each less `bias`. */
static inline void split_nibbles(const uint8_t *pairs, int bias, int8_t codes[restrict QUANT_BLOCK])
{
    for (size_t i = 0; i < QUANT_BLOCK / 2; i++) {
        codes[i] = (int8_t)((pairs[i] & 15) - bias);
        codes[QUANT_BLOCK / 2 + i] = (int8_t)((pairs[i] >> 4) - bias);
    }
}

/* -16 to 15, of a block at any address. */
static inline void q5_0_codes(const uint8_t *block, int8_t codes[restrict QUANT_BLOCK])
{
    uint8_t high[QUANT_BLOCK];
    for (size_t i = 0; i < QUANT_BLOCK / 8; i++) {
        uint64_t spread = block[offsetof(struct block_q5_0, high_bits) + i] * 0x0101010101010101U & 0x8040201008040201U;
        memcpy(high + 8 * i, &spread, sizeof spread); /* each bit, alone in a byte */
    }
    split_nibbles(block + offsetof(struct block_q5_0, codes), 0, codes);
    for (size_t i = 0; i < QUANT_BLOCK; i++)
        codes[i] = (int8_t)(codes[i] - (high[i] ? 0 : 16));
}

/* In sub-block b, value[i] = scale * q4_k_scale(b) * q4_k_codes(b)[i] - minimum_scale * q4_k_minimum(b).
 * Like Q6_K's, it is packed so that the accessors can read it at any address. */
struct __attribute__((packed, may_alias)) block_q4_k {
    uint16_t scale, minimum_scale; /* fp16 */
    /* Six bits for each sub-block. The first four have a byte each, whose two spare bits are the top of the last
     * four's. */
    uint8_t scales[SUB_BLOCKS / 2], minimums[SUB_BLOCKS / 2];
    uint8_t last_nibbles[SUB_BLOCKS / 2];       /* the rest of those: low for the scale, high for the minimum */
    uint8_t codes[SUB_BLOCKS / 2][QUANT_BLOCK]; /* low nibbles for an even sub-block, high for the next */
};

/* 0 to 63 */
static inline int q4_k_scale(const struct block_q4_k *block, size_t b)
{
    return b < 4 ? block->scales[b] & 63 : block->scales[b - 4] >> 6 << 4 | (block->last_nibbles[b - 4] & 15);
}

/* 0 to 63 */
static inline int q4_k_minimum(const struct block_q4_k *block, size_t b)
{
    return b < 4 ? block->minimums[b] & 63 : block->minimums[b - 4] >> 6 << 4 | block->last_nibbles[b - 4] >> 4;
}

/* 0 to 15 */
static inline void q4_k_codes(const struct block_q4_k *block, size_t b, uint8_t codes[restrict QUANT_BLOCK])
{
    for (size_t i = 0; i < QUANT_BLOCK; i++)
        codes[i] = block->codes[b / 2][i] >> b % 2 * 4 & 15;
}

/* In sub-block b, value[i] = scale * q6_k_scale(b, i / Q6_K_RUN) * q6_k_codes(b)[i] */
struct __attribute__((packed, may_alias)) block_q6_k {
    uint8_t low_bits[2][2][QUANT_BLOCK]; /* of four sub-blocks: low nibbles for the first two, high for the others */
    uint8_t high_bits[2][QUANT_BLOCK];   /* two bits for each of those four */
    int8_t scales[SUB_BLOCKS][QUANT_BLOCK / Q6_K_RUN];
    uint16_t scale; /* fp16 */
};

/* -128 to 127 */
static inline int q6_k_scale(const struct block_q6_k *block, size_t b, size_t half)
{
    return block->scales[b][half];
}

/* -32 to 31 */
static inline void q6_k_codes(const struct block_q6_k *block, size_t b, int8_t codes[restrict QUANT_BLOCK])
{
    for (size_t i = 0; i < QUANT_BLOCK; i++) {
        int low = block->low_bits[b / 4][b % 2][i] >> b % 4 / 2 * 4 & 15;
        int high = block->high_bits[b / 4][i] >> b % 4 * 2 & 3;
        codes[i] = (int8_t)((high << 4 | low) - 32);
    }
}

struct weight_traits {
    const char *name;
    uint32_t block_values, block_bytes;
    /* `count` is a multiple of block_values. `stored` may be at any address: safetensors aligns nothing. */
    void (*to_float)(const void *stored, float *values, size_t count);
    void (*from_float)(const float *values, void *stored, size_t count);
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

/* IEEE half precision and bfloat16, rounding to nearest even. */
float float_of_f16(uint16_t half);
uint16_t f16_of_float(float value);
uint16_t bf16_of_float(float value);

static inline float float_of_bf16(uint16_t half)
{
    return float_of_bits((uint32_t)half << 16);
}
