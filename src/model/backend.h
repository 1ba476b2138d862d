/* What a back end is: something that holds a plan and runs steps of it. */
#pragma once

#include "model/plan.h"

/* The cache is a pool of blocks, which the engine hands out. A block number names that block in every cache. */
enum { BLOCK_POSITIONS = 64 };

/* The states of all a plan's ops at one position of one sequence are a slot. The engine hands slots out too. */
#define NO_SLOT UINT32_MAX

struct row {
    uint32_t token, position;
    const uint32_t *blocks; /* its sequence's block table, up to and including entry position / BLOCK_POSITIONS */
    bool wants_logits;

    /* If the plan has state. No slot is written twice in a step, or both read and written. */
    uint32_t start_slot; /* of a sequence's first row in the step: the state before it, or NO_SLOT for zeros */
    uint32_t end_slot;   /* receives the state after this row; only a sequence's last row must have one */
};

struct top_logit {
    uint32_t token;
    float logit;
};

/* The rows of one sequence are adjacent, at consecutive positions, and share one `blocks` pointer.
 * The engine has checked tokens, positions and block numbers against the plan and the capacity. */
struct step {
    const struct row *rows;
    uint32_t n_rows;
    float *logits; /* out: [rows that want logits, in order][width of the plan's logits] */

    /* Unless top_k is 0, `top` is filled in place of `logits`: [rows that want logits][top_k], each row's greatest in
     * any order. Ties go to the lower token. NaN and minus infinity never count, and minus infinity fills what is left.
     */
    uint32_t top_k; /* at most the device's max_top_k */
    struct top_logit *top;
};

/* All that a loaded plan must have room for. */
struct capacity {
    uint32_t rows;      /* in a step; at most the device's max_rows */
    uint32_t sequences; /* in a step */
    uint32_t context;   /* every position is below this */
    uint32_t blocks;    /* in the pool */
    uint32_t slots;     /* of state; none if the plan has no state */
};

struct device_options {
    const char *variant;     /* what follows the colon in the device's name; NULL if nothing does */
    const char *library;     /* ttsim: the path of its shared library; NULL if the user named none */
    uint32_t threads;        /* of the host; the engine never passes 0, which leaves it to the back end */
    uint64_t hazard_seed;    /* sim: unless 0, checks for hazards, and seeds its garbage and its delays */
    bool timing_only;        /* the results will not be looked at, so a simulator need not compute them */
    const char *pack_folder; /* NULL for no packs; it lasts until the load is over */
};

/* Since a device with a timing model was opened. */
struct modelled_time {
    double seconds, dram_busy_seconds;
};

struct device_info {
    char description[128];
    uint32_t max_rows;     /* the most rows in a step, and the best number for prefill; a load may lower it */
    uint32_t exact_rows;   /* the most rows of one sequence in a step that still give the bits of one row at a time */
    uint32_t free_rows;    /* a step of this many rows costs little more than a step of one */
    uint32_t max_top_k;    /* 0 if it returns only whole rows of logits */
    uint64_t memory_bytes; /* free for weights and cache */
    double bandwidth;      /* bytes a second by the maker's figure; 0 where it has to be measured */
    bool simulated;        /* wall time on it says nothing about the hardware */
    bool modelled;         /* it keeps the time that the hardware would take */
    bool is_host;          /* its workers are the host's own threads, so a step is no more than its spans */
    ingot_pack_use pack;   /* once a plan is loaded */
};

/* A back end's own state starts with this. */
struct device {
    const struct backend *backend;
    struct device_info info;
};

/* What one worker did for one op in a step. */
enum wait { WAIT_WEIGHTS, WAIT_OPERANDS, WAIT_CACHE, WAIT_COUNT };

struct op_span {
    const struct op *op;      /* NULL for sending the logits to the host */
    uint32_t worker;          /* a core or a thread, from 0 */
    double start, end;        /* seconds from the start of the step */
    double waits[WAIT_COUNT]; /* how much of that it waited for each; zero where the device cannot tell */
};

typedef void span_handler(void *context, const struct op_span *span);

/* A stage of a device's examination has passed, and this is what it found. */
typedef void finding_handler(void *context, const char *stage, const char *finding);

/* About what a plan takes of a device's memory. */
struct footprint {
    uint64_t fixed_bytes;    /* all but caches and slots */
    uint64_t position_bytes; /* of all the caches */
};

struct backend {
    const char *name; /* as --device spells it */
    ingot_status (*open)(const struct device_options *options, struct device **device, ingot_error *err);
    /* Once per device. The plan has passed plan_check, and it and its tensors outlive the device. */
    ingot_status (*load)(struct device *device, const struct plan *plan, const struct capacity *capacity,
                         ingot_error *err);
    ingot_status (*step)(struct device *device, const struct step *step, ingot_error *err);
    /* Sets one block of one cache, for a start at depth. Both are [BLOCK_POSITIONS][kv_heads][head_size]. */
    ingot_status (*write_block)(struct device *device, uint32_t cache, uint32_t block, const float *keys,
                                const float *values, ingot_error *err);
    void (*close)(struct device *device); /* also after a failed load */

    /* The rest may be NULL. */

    /* Corrects a footprint that was worked out from stored sizes, where the device's layout takes more. */
    void (*estimate)(const struct device *device, const struct plan *plan, struct footprint *footprint);
    /* A step that afterwards reports its spans, in any order. */
    ingot_status (*profile)(struct device *device, const struct step *step, span_handler *handle, void *context,
                            ingot_error *err);
    /* For one whose info gives no bandwidth. */
    ingot_status (*measure_bandwidth)(struct device *device, double *bytes_per_second, ingot_error *err);
    /* For a device whose info says `modelled`. */
    struct modelled_time (*modelled_time)(struct device *device);
    /* In place of a load: keeps the plan's weights in the folder for packs, as this device wants them. */
    ingot_status (*pack)(struct device *device, const struct plan *plan, ingot_pack_info *info, ingot_error *err);
    /* Tests the device stage by stage, opening it itself. The first failure ends it, and says what to do. */
    ingot_status (*examine)(const struct device_options *options, finding_handler *handle, void *context,
                            ingot_error *err);
};
