/* A plan: a model as a flat list of ops over named buffers. Back ends see nothing else of a model. */
#pragma once

#include "format/tensor.h"
#include "ingot.h"

/* A buffer is fp32 [rows of the step][width], and holds nothing between steps. */
struct buffer {
    const char *name;
    uint32_t width;
};

/* One layer's keys and values. */
struct cache {
    uint32_t kv_heads, head_size;
};

enum rope_pairing {
    ROPE_HALVES,   /* pair i is (i, i + head_size / 2): Hugging Face */
    ROPE_ADJACENT, /* pair i is (2i, 2i + 1): GGUF's Llama */
};

/* Pair i of each head turns by position * frequencies[i] radians. */
struct rope {
    enum rope_pairing pairing;
    uint32_t head_size;
    const float *frequencies; /* [head_size / 2] */
};

/* With a = in[0] and b = in[1], for each row: */
enum op_kind {
    OP_EMBED,        /* out = weight[token] */
    OP_RMS_NORM,     /* out = a * weight / sqrt(mean(a^2) + epsilon); out may be a */
    OP_MATMUL,       /* out[n] = sum over k of weight[n][k] * a[k] */
    OP_ROPE,         /* out = a, each head turned as `rope` says; out may be a */
    OP_CACHE_APPEND, /* cache[position] = keys a and values b; no out */
    OP_ATTENTION,    /* out = softmax(scale * a K^T) V over positions 0..position; head h reads KV head h / group */
    OP_ADD,          /* out = a + b; out may be a or b */
    OP_SWIGLU,       /* out = silu(a) * b; out may be a or b */
    OP_KIND_COUNT,
};

enum { NO_BUFFER = -1 };

struct op {
    enum op_kind kind;
    int out, in[2];              /* indices into the plan's buffers, or NO_BUFFER */
    const struct tensor *weight; /* embed, RMS norm, matmul */
    const struct rope *rope;     /* RoPE; ops that turn alike share one */
    uint32_t cache;              /* cache append, attention: index into the plan's caches */
    float epsilon;               /* RMS norm */
    float scale;                 /* attention */
};

struct plan {
    struct op *ops;
    struct buffer *buffers;
    struct cache *caches;
    uint32_t n_ops, n_buffers, n_caches;
    uint32_t first_head_op; /* ops from here on touch no cache, and matter only to rows that want logits */
    int logits;             /* the buffer that a step returns */
    const char *origin;     /* the model's real path; NULL if the tensors come from no file */
    uint64_t stamp;         /* changes whenever a file of theirs does */
};

const char *op_name(enum op_kind kind);

/* Checks that every op's shapes agree and that no buffer is read before it is written. Back ends then trust it. */
ingot_status plan_check(const struct plan *plan, ingot_error *err);
