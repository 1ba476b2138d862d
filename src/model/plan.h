/* A plan: a model as a flat list of ops over named buffers. Back ends see nothing else of a model. */
#pragma once

#include "base/span.h"
#include "format/tensor.h"
#include "ingot.h"

/* A buffer is fp32 [rows of the step][width], and holds nothing between steps. */
struct plan_buffer {
    const char *name;
    uint32_t width;
};

/* One layer's keys and values. */
struct cache {
    uint32_t kv_heads, head_size;
};

enum rope_pairing {
    ROPE_HALVES,   /* pair i is (i, i + turned / 2): Hugging Face */
    ROPE_ADJACENT, /* pair i is (2i, 2i + 1): GGUF's Llama */
};

/* Of each head's first `turned` values, pair i turns by position * frequencies[i] radians and is multiplied by
 * `magnitude`. The rest stay as they are. */
struct rope {
    enum rope_pairing pairing;
    uint32_t head_size;
    const float *frequencies; /* [turned / 2] */
    uint32_t turned;
    float magnitude;
};

/* Each value head has a state S [key_size][value_size]. For each row, with its key head's q and k each divided by
 * sqrt(its sum of squares + epsilon):
 *
 *     S = S * exp(weight[head] * softplus(b[head]))
 *     S = S + k (v - S^T k)^T * sigmoid(c[head])
 *     out = S^T q / sqrt(key_size) */
struct delta_rule {
    uint32_t key_heads, value_heads, key_size, value_size;
    bool is_tiled; /* value head h has key head h % key_heads, as in GGUF; otherwise h / (value_heads / key_heads) */
};

/* A route is a row of 2 * used numbers: the experts with the greatest logits, greatest first and ties to the lower,
 * and then their shares. Those are the softmax of all the logits, or if `renormalises` of the chosen ones. */
struct routing {
    uint32_t experts, used;
    bool renormalises;
};

/* With a = in[0], b = in[1] and c = in[2], for each row: */
enum op_kind {
    OP_EMBED,        /* out = weight[token] */
    OP_RMS_NORM,     /* out = a * weight / sqrt(mean(a^2) + epsilon), in each run as long as weight; out may be a */
    OP_MATMUL,       /* out[n] = sum over k of weight[n][k] * a[k] */
    OP_ROPE,         /* out = a, each head turned as `rope` says; out may be a */
    OP_CACHE_APPEND, /* cache[position] = keys a and values b; no out */
    OP_ATTENTION,    /* out = softmax(scale * a K^T) V over positions 0..position; head h reads KV head h / group */
    OP_ADD,          /* out = a + b; out may be a or b */
    OP_SWIGLU,       /* out = silu(a) * b; out may be a or b */
    OP_BIAS,         /* out = a + weight; out may be a */
    OP_GATE,         /* out = a * sigmoid(b), where b is as wide as a or is one number; out may be a */
    OP_CONVOLUTION,  /* out[n] = silu(sum over t of weight[t][n] * a[n] of the row taps - 1 - t positions before) */
    OP_DELTA_RULE,   /* a is all q, then all k, then all v: see struct delta_rule */
    OP_ROUTE,        /* out = the route for logits a */
    OP_TO_EXPERTS,   /* out[i] = weight[expert i of route b] times a; weight is [experts][outputs][inputs] */
    OP_FROM_EXPERTS, /* out = sum over i of share i of route b * weight[its expert] times a[i]; weight likewise */
    OP_KIND_COUNT,
};

enum { NO_BUFFER = -1, MAX_OP_INPUTS = 3 };

struct op {
    enum op_kind kind;
    int out, in[MAX_OP_INPUTS];          /* indices into the plan's buffers, or NO_BUFFER; op_inputs says how many */
    const struct tensor *weight;         /* of the ops above that name one */
    const struct rope *rope;             /* RoPE; ops that turn alike share one */
    const struct delta_rule *delta_rule; /* delta rule */
    const struct routing *routing;       /* route, and to and from experts */
    uint32_t cache;                      /* cache append, attention: index into the plan's caches */
    float epsilon;                       /* RMS norm, delta rule */
    float scale;                         /* attention */
};

struct plan {
    struct op *ops;
    struct plan_buffer *buffers;
    struct cache *caches;
    uint32_t n_ops, n_buffers, n_caches;
    uint32_t first_head_op; /* ops from here on touch no cache or state, and matter only to rows that want logits */
    int logits;             /* the buffer that a step returns */
    const char *origin;     /* the model's real path; NULL if the tensors come from no file */
    uint64_t stamp;         /* changes whenever a file of theirs does */
    const struct span *mappings; /* those files, for a back end that has copied the weights to let go of */
    size_t n_mappings;
};

const char *op_name(enum op_kind kind);
uint32_t op_inputs(enum op_kind kind);
bool op_reads(const struct op *op, int buffer);
bool op_writes(const struct op *op, int buffer);

static inline bool op_uses_experts(const struct op *op)
{
    return op->kind == OP_TO_EXPERTS || op->kind == OP_FROM_EXPERTS;
}

/* How many fp32 numbers an op carries from one position of a sequence to the next: a convolution's last taps - 1 rows
 * of input, or the delta rule's S. They are zero before the first position. */
uint64_t op_state_values(const struct op *op);

static inline uint32_t plan_logits_width(const struct plan *plan)
{
    return plan->buffers[plan->logits].width;
}

bool plan_has_experts(const struct plan *plan);

/* Whether a buffer's values just before op `index` are still to be read, or returned. */
bool plan_needs_buffer(const struct plan *plan, int buffer, uint32_t index);

/* Checks that every op's shapes agree and that no buffer is read before it is written. Back ends then trust it. */
ingot_status plan_check(const struct plan *plan, ingot_error *err);
