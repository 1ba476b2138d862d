/* A plan made ready for the threads: packed weights, caches, and a phase for each stage of the work. */
#pragma once

#include "cpu/kernels/kernels.h"
#include "cpu/pool.h"
#include "cpu/states.h"

/* Adjacent rows of one sequence, which go through the cache or a state together. */
struct bundle {
    uint32_t first, count;
};

enum {
    BUNDLE_ROWS = 8,
    BATCH_ROWS =
        128, /* of a matmul: enough to hide the reading of weights, and few enough for inputs to stay in cache */
};

/* A step's picks, each one expert of one row's route, sorted by expert. */
struct picks {
    uint32_t *places;  /* [rows][used]: where each comes in that order */
    uint32_t *origins; /* the inverse */
    uint32_t *counts;  /* [experts]: scratch */
    struct expert_group {
        uint32_t expert, first, count;
    } * groups;            /* [experts]: those that were picked, and then counts of 0 */
    struct region inputs;  /* [picks]: floats or input blocks */
    struct region outputs; /* floats [picks][outputs in whole strips] */
};

struct stage;

/* One kind of work, and how it is split. */
struct work {
    void (*run)(const struct stage *stage, uint32_t task);
    uint32_t (*count_tasks)(const struct stage *stage);
};

struct stage {
    const struct work *work;
    const struct program *program;
    const struct op *op; /* NULL for the stages that are the step's own */
    const struct row_set *rows;
    uint8_t *weights; /* panels, or else floats whose rows are padded to whole strips */
};

struct program {
    const struct kernels *kernels;
    struct activations activations;
    struct kv_cache *caches;
    struct states states;
    struct region weights;

    struct stage *stages;
    struct region phases; /* one for each stage */
    uint32_t n_stages;

    /* Scratch that one stage prepares for those after it. */
    struct region input_blocks; /* [rows][columns / QUANT_BLOCK] */
    struct region turns;        /* [rows][turned / 2] */
    struct region queries;      /* [threads][queries_per_thread] */
    size_t queries_per_thread;
    struct picks picks;

    /* The current step. */
    struct bundle *bundles, *runs; /* of up to BUNDLE_ROWS rows; of all a sequence's rows */
    uint32_t n_bundles, n_runs;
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
