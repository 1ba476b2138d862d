/* The vectorised kernels. Their bodies are written once, in body/, and compiled for each instruction set. */
#pragma once

#include "cpu/kv_cache.h"

enum { MAX_HEAD_SIZE = 512, MAX_TAPS = 16 };

/* How a matmul wants its inputs. */
enum input_form {
    INPUT_FLOATS,
    INPUT_BLOCKS, /* for quantised weights */
    INPUT_PAIRS,  /* the same for those that can_pair, where that is quicker; no code is above MOST_PAIRED_CODE */
    INPUT_BF16,   /* for BF16 weights, where the processor multiplies those; zeros fill the last STRIP */
    INPUT_FORM_COUNT,
};

/* A code and a level of 4 bits must fit a byte together. See body/pairs.h. */
enum { MOST_PAIRED_CODE = INT8_MAX - 15, PAIRED_BIAS = 8 };

FOR_ONE_TYPE bool can_pair(enum weight_type type)
{
    const struct coding *coding = &codings[type];
    return coding->codes.bits == 4 && !coding->levels && coding->run == QUANT_BLOCK &&
           (coding->bias == 0 || coding->bias == PAIRED_BIAS);
}

/* 32 inputs of a quantised matmul: input[i] is about scale * codes[i], and no code is -128. */
struct input_block {
    int8_t codes[QUANT_BLOCK];
    float scale;
    int32_t correction; /* -Q8_0_BIAS times the sum of the codes: it takes the weights' bias out of a dot product */
    union {
        int32_t half_corrections[2]; /* the same, for each 16 */
        float pair_excess[2]; /* in INPUT_PAIRS: what a sum of pairs has too much, without and with PAIRED_BIAS */
    };
};

/* Of that many inputs, which for blocks are whole ones. */
static inline size_t input_bytes(enum input_form form, size_t count)
{
    if (form == INPUT_BLOCKS || form == INPUT_PAIRS)
        return count / QUANT_BLOCK * sizeof(struct input_block);
    return ROUND_UP(count, STRIP) * (form == INPUT_BF16 ? sizeof(uint16_t) : sizeof(float));
}

/* out[row][0..STRIP) = inputs[row] times a strip. */
struct product {
    enum weight_type type;
    enum input_form form;
    uint32_t depth, n_rows; /* neither is 0 */
    const void *strip, *inputs;
    float *out;
    size_t input_stride, out_stride; /* in bytes */
    bool adds;                       /* for floats: to what `out` holds */
    const void *ahead;               /* for floats: what to fetch meanwhile, if not what follows the strip */
};

/* A softmax over some positions, for one head of one row. Its result is output / sum. */
struct attended {
    _Alignas(64) float output[MAX_HEAD_SIZE];
    float max, sum;
};

struct query {
    _Alignas(64) float vector[MAX_HEAD_SIZE]; /* already scaled */
    float scores[BLOCK_POSITIONS];            /* scratch */
    struct attended so_far;
    uint32_t length; /* of its context */
};

/* Queries, in order of length, and a block that each of them sees some of. */
struct visit {
    struct query *queries;
    uint32_t n_queries, first_position;
    struct kv_block block, next; /* the next is only fetched */
};

/* RoPE's turns of one row: [pairs] of each for ROPE_HALVES, and for ROPE_ADJACENT [2 * pairs], the sines with signs. */
struct turns {
    float *cosines, *sines;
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
 * may be given one head of a row, do not. */
struct kernels {
    const char *name;
    void (*multiply)(const struct product *product);
    /* NULL for floats, and for a form that `multiply` does not take. */
    void (*prepare[INPUT_FORM_COUNT])(const float *values, void *inputs, uint32_t count);
    /* `slot` is a position within the block. */
    void (*store_position)(struct kv_block block, uint32_t slot, const float *key, const float *value);
    void (*attend)(const struct visit *visit);
    void (*rope)(const struct rope *rope, struct turns turns, const float *a, float *out, uint32_t count);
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
    /* These two touch nothing past `count`. The weights are exp((logit - best) * factor), and their sum is returned. */
    float (*largest_logit)(const float *logits, uint32_t count);
    float (*weigh_logits)(const float *logits, float best, float factor, float *weights, uint32_t count);
    /* For measuring the machine. The results only keep the compiler from dropping the work. */
    uint32_t (*read)(const uint8_t *data, size_t size);
    uint32_t (*spin)(size_t products);
};

/* With `name` NULL, the best that this processor has. NULL if it lacks that set. */
const struct kernels *kernels_for(const char *name);
