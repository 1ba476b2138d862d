/* A plan made ready for the threads: packed weights, caches, and a phase for each stage of the work. */
#pragma once

#include "cpu/activations.h"
#include "cpu/kernels/kernels.h"
#include "cpu/pool.h"

/* Adjacent rows of one sequence, which go through the cache together. */
struct bundle {
    uint32_t first, count;
};

enum { BUNDLE_ROWS = 8 };

struct stage;

/* One kind of work, and what each of its tasks covers. */
struct work {
    void (*run)(const struct stage *stage, uint32_t task);
    enum { IN_ONE_TASK, BY_ROW, BY_STRIP, BY_BUNDLE_AND_KV_HEAD } split;
};

struct stage {
    const struct work *work;
    const struct program *program;
    const struct op *op; /* NULL for the stages that are the step's own */
    const struct row_set *rows;
    uint8_t *weights; /* a matmul's panels, or a norm's floats */
};

struct program {
    const struct kernels *kernels;
    struct activations activations;
    struct kv_cache *caches;
    struct region weights;

    struct stage *stages;
    struct region phases; /* one for each stage */
    uint32_t n_stages;

    /* Scratch that one stage prepares for those after it. */
    struct region input_blocks; /* [rows][columns / QUANT_BLOCK] */
    struct region turns;        /* [rows][head_size / 2] */
    struct region queries;      /* [threads][queries_per_thread] */
    size_t queries_per_thread;

    /* The current step. */
    struct bundle *bundles;
    uint32_t n_bundles;
    float *logits;
    struct interval *log; /* [threads][n_stages], in a step that is profiled */
};

/* `program` starts zeroed but for its kernels, and stays where it is. It is destroyed after a failure too. */
ingot_status program_load(struct program *program, struct pool *pool, const struct plan *plan,
                          const struct capacity *capacity, ingot_error *err);
void program_step(struct program *program, struct pool *pool, const struct step *step);
ingot_status program_profile(struct program *program, struct pool *pool, const struct step *step, span_handler *handle,
                             void *context, ingot_error *err);
void program_destroy(struct program *program);
