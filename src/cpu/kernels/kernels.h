/* The vectorised kernels. Their bodies are written once, in body/, and compiled for each instruction set. */
#pragma once

#include "cpu/kv_cache.h"

enum { MAX_HEAD_SIZE = 512, MAX_TAPS = 16 };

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

/* One head of the delta rule, for one row. Its state is [value_size in whole strips][key_size][STRIP]. */
struct delta_step {
    const float *q, *k, *v;
    uint32_t key_size, value_size;
    float decay, strength, epsilon;
    const float *before;
    float *after; /* may be `before` */
    float *out;
};

/* The kernels on rows may read and write on to the next multiple of STRIP; nothing there affects a result. Those that
 * may be given one head of a row, rms_norm and delta_rule, do not. */
struct kernels {
    const char *name;
    void (*multiply)(const struct product *product);
    void (*quantise)(const float *values, struct input_block *blocks, uint32_t count);
    /* Takes the first `live` positions of a block into each query's running softmax. */
    void (*attend)(struct query *queries, uint32_t n_queries, struct kv_block block, uint32_t live);
    void (*rms_norm)(const float *a, const float *weight, float epsilon, float *out, uint32_t count);
    void (*add)(const float *a, const float *b, float *out, uint32_t count);
    void (*swiglu)(const float *a, const float *b, float *out, uint32_t count);
    void (*gate)(const float *a, const float *b, float *out, uint32_t count);
    void (*scale)(const float *a, float factor, float *out, uint32_t count);
    void (*add_scaled)(const float *a, float factor, float *sum, uint32_t count);
    /* out = silu(the sum over the taps of inputs[tap] * weights[tap]) */
    void (*convolve)(const float *const *inputs, const float *const *weights, uint32_t taps, float *out,
                     uint32_t count);
    void (*delta_rule)(const struct delta_step *step);
    /* For measuring bandwidth. The result only keeps the compiler from dropping the reads. */
    uint32_t (*read)(const uint8_t *data, size_t size);
};

enum instruction_set { SET_AVX512, SET_AVX2, SET_PORTABLE, SET_BEST };

/* NULL if this processor lacks the set. */
const struct kernels *kernels_for(enum instruction_set set);

extern const struct kernels avx512_kernels, avx2_kernels, portable_kernels;
