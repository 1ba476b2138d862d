/* The vectorised kernels. Their bodies are written once, in body/, and compiled for each instruction set. */
#pragma once

#include "cpu/kv_cache.h"

enum { MAX_HEAD_SIZE = 512 };

/* 32 inputs of a quantised matmul: input[i] is about scale * codes[i], and no code is -128. */
struct input_block {
    int8_t codes[QUANT_BLOCK];
    float scale;
    int16_t negated_sum;        /* of the codes: times the weights' bias, it takes that bias out of a dot product */
    int16_t negated_first_half; /* the same of the first 16 */
};

/* out[row][0..STRIP) = inputs[row] times the strip. */
struct product {
    struct strip strip;
    uint32_t n_rows;
    const void *inputs; /* floats, or input blocks if the strip is quantised */
    float *out;
    size_t input_stride, out_stride; /* in bytes */
};

/* One head of one row, part of the way through the cache. Its result is output / sum. */
struct query {
    _Alignas(64) float vector[MAX_HEAD_SIZE]; /* already scaled */
    float output[MAX_HEAD_SIZE];
    float scores[BLOCK_POSITIONS], partial[STRIP]; /* scratch */
    float max, sum, rescale;
};

/* The kernels on rows may read and write on to the next multiple of STRIP; nothing there affects a result. */
struct kernels {
    const char *name;
    void (*multiply)(const struct product *product);
    void (*quantise)(const float *values, struct input_block *blocks, uint32_t count);
    /* Takes the first `live` positions of a block into each query's running softmax. */
    void (*attend)(struct query *queries, uint32_t n_queries, struct kv_block block, uint32_t live);
    void (*rms_norm)(const float *a, const float *weight, float epsilon, float *out, uint32_t count);
    void (*add)(const float *a, const float *b, float *out, uint32_t count);
    void (*swiglu)(const float *a, const float *b, float *out, uint32_t count);
    /* For measuring bandwidth. The result only keeps the compiler from dropping the reads. */
    uint32_t (*read)(const uint8_t *data, size_t size);
};

enum instruction_set { SET_AVX512, SET_AVX2, SET_PORTABLE, SET_BEST };

/* NULL if this processor lacks the set. */
const struct kernels *kernels_for(enum instruction_set set);

extern const struct kernels avx512_kernels, avx2_kernels, portable_kernels;
