/* The cases that every back end is held to. */
#pragma once

#include "ops/harness/trial.h"

/* The coarsest rounding that a case leaves room for. Each back end has a tolerance for each. */
enum rounding {
    FLOATS,      /* fp32 arithmetic alone: what goes into a cache is exact in fp16, and a matmul's in int8 or BF16 */
    LONG_SUMS,   /* the same, over tens of thousands of terms or with scores in the hundreds */
    HALF_CACHE,  /* keys and values may be rounded to 16 bits */
    BYTE_INPUTS, /* the inputs of a quantised matmul may be rounded to 8 bits */
    ROUNDING_COUNT,
};

static const double cpu_tolerances[ROUNDING_COUNT] = {3e-6, 1e-5, 1e-3, 2e-2};

/* A GPU's narrow matmul keeps 16 bits of each float, and its wide one 8; its attention keeps 11 of queries and weights.
 */
static const double cuda_tolerances[ROUNDING_COUNT] = {2e-5, 2e-5, 2e-5, 2e-5};
static const struct leeway cuda_leeway = {.prefill = 8e-3, .attention = 2e-3};

/* Rows of one sequence. A list of them ends with a count of 0. */
struct row_run {
    uint32_t start, count;
    uint32_t sequence;
    bool same_step; /* as the span before */
    bool keeps;     /* the state after each row, as a draft does */
};

struct op_case {
    const char *name;
    void (*run)(struct trial *trial, const struct op_case *c);
    enum rounding rounding;
    bool host_only;   /* too slow to simulate, or beyond a limit that a device may have */
    bool bf16_inputs; /* those of a BF16 matmul are not exact in BF16, which some processors round them to */
    bool alone;       /* the rows are also run one at a time, for the same bits */

    uint32_t width, outputs;
    enum weight_type type;
    enum { NEW_BUFFER, OVER_A, OVER_B } destination;
    float deviation, weight_deviation; /* of the inputs and the weights; 0 means 1 */
    bool edge_weights;                 /* extreme codes, and scales that are zero, negative and subnormal */
    uint32_t most_rows;                /* 0 for every count of rows */
    enum rope_pairing pairing;
    uint32_t turned; /* of each head, if not all */
    float magnitude;
    bool one_gate;

    uint32_t taps;          /* of a convolution; 0 for none */
    struct delta_rule rule; /* after the convolution, if there are both */
    struct routing routing;
    bool ties, adds; /* among the route's logits; the experts' result to their input */

    uint32_t kv_heads, group, head_size;
    const struct row_run *spans;
    bool appends;                  /* the rows' own keys and values go into the cache first */
    float first_score, last_score; /* roughly, of keys planted in the first and last live blocks; 0 for none */
    float stale;                   /* the size of keys and values in dead positions; 0 leaves them like live ones */
    uint32_t shared_blocks;        /* at the start of every sequence */
};

extern const struct op_case op_cases[];
extern const size_t n_op_cases;

typedef void case_runner(struct trial *trial, const struct op_case *c);

/* row_ops.c: one op, on each count of rows */
case_runner run_embed, run_rms_norm, run_matmul, run_rope, run_add, run_swiglu, run_bias, run_gate, run_route,
    run_experts;

/* attention.c */
case_runner run_attention;

/* recurrent.c: the ops with state */
case_runner run_recurrent, run_recurrent_alone;

/* layer.c: whole transformer layers */
case_runner run_layers, run_chosen_logits, run_rows_alone, run_thread_counts, run_hybrid_head, run_hybrid_threads;
