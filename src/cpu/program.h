/* A plan made ready for the threads: packed weights, caches, and phases of stages. */
#pragma once

#include "cpu/kernels/kernels.h"
#include "cpu/pool.h"
#include "cpu/states.h"

/* Adjacent rows that go together: through a strip, or if they are of one sequence, through the cache or a state. */
struct bundle {
    uint32_t first, count;
};

enum { BUNDLE_ROWS = 12 }; /* whole tiles, whatever the size of a group of heads */

/* A step's picks, each one expert of one row's route, sorted by expert. */
struct picks {
    uint32_t *places;  /* [rows][used]: where each comes in that order */
    uint32_t *origins; /* the inverse */
    uint32_t *counts;  /* [experts]: scratch */
    struct expert_group {
        uint32_t expert, first, count;
    } * groups;            /* [experts]: those that were picked, and then counts of 0 */
    struct region inputs;  /* [picks], in the form that the experts take */
    struct region outputs; /* floats [picks][outputs in whole strips] */
};

struct attention_scratch {
    struct region queries; /* [threads][queries_per_thread] */
    struct region totals;  /* the same, of struct attended */
    size_t queries_per_thread;
    struct region parts;   /* of a step that is split: floats [rows][kv_heads][spans][group][max, sum and output] */
    struct region arrived; /* atomic_uint [bundles][kv_heads]: the spans that are done */
    uint32_t spans;        /* of the step's longest row if it is split, and otherwise 1 */
};

struct stage;

/* One kind of work. It has one of the first four, which says how it is split. */
struct work {
    void (*on_row)(const struct stage *stage, uint32_t row);
    void (*on_strip)(const struct stage *stage, struct bundle rows, uint32_t strip); /* it reads their inputs whole */
    void (*on_columns)(const struct stage *stage, uint32_t row, uint32_t first, uint32_t count); /* either way */
    void (*on_task)(const struct stage *stage, uint32_t task);
    uint32_t (*count_tasks)(const struct stage *stage); /* for on_task */
};

struct stage {
    const struct work *work;
    const struct program *program;
    const struct op *op; /* NULL for the stages that are the step's own */
    const struct row_set *rows;
    int buffer;       /* that it writes, prepares or returns */
    uint8_t *weights; /* strips, or else floats whose rows are padded to whole strips */
};

/* Stages that one task takes through in order, with no wait between them. */
struct chain {
    const struct stage *first, *end;
    enum split { BY_ROW, BY_STRIP, BY_TASK } split;
    uint32_t strips; /* of its widest stage */
    uint32_t bands;  /* into which this step's rows are divided, each being a task for each strip */
};

struct program {
    const struct kernels *kernels;
    struct activations activations;
    struct kv_cache *caches;
    struct states states;
    struct region weights;

    struct stage *stages;
    struct chain *chains;
    struct phase *phases; /* one for each chain */
    uint32_t n_stages, n_chains;

    /* Scratch that one stage prepares for those after it. */
    struct region *prepared; /* [buffers][INPUT_FORM_COUNT]: a buffer's rows in the forms that matmuls take them in */
    struct region turns;     /* floats [rows][2][most_turned] */
    size_t most_turned;
    struct attention_scratch attention;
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

/* ---- For the work of a stage ---- */

static inline const float *input(const struct stage *stage, int index, uint32_t row)
{
    return activations_row(&stage->program->activations, stage->op->in[index], row);
}

static inline float *output(const struct stage *stage, uint32_t row)
{
    return activations_row(&stage->program->activations, stage->buffer, row);
}

static inline uint32_t width(const struct stage *stage)
{
    return activations_width(&stage->program->activations, stage->buffer);
}

static inline size_t padded_columns(const struct tensor *weight)
{
    return ROUND_UP((size_t)weight->columns, STRIP);
}
