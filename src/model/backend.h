/* What a back end is: something that holds a plan and runs steps of it. */
#pragma once

#include "model/plan.h"

/* The cache is a pool of blocks, which the engine hands out. A block number names that block in every cache. */
enum { BLOCK_POSITIONS = 64 };

struct row {
    uint32_t token, position;
    const uint32_t *blocks; /* its sequence's block table, up to and including entry position / BLOCK_POSITIONS */
    bool wants_logits;
};

/* The rows of one sequence are adjacent, at consecutive positions, and share one `blocks` pointer.
 * The engine has checked tokens, positions and block numbers against the plan and the capacity. */
struct step {
    const struct row *rows;
    uint32_t n_rows;
    float *logits; /* out: [rows that want logits, in order][width of the plan's logits] */
};

/* All that a loaded plan must have room for. */
struct capacity {
    uint32_t rows;      /* in a step; at most the device's max_rows */
    uint32_t sequences; /* in a step */
    uint32_t context;   /* every position is below this */
    uint32_t blocks;    /* in the pool */
};

struct device_options {
    const char *library; /* ttsim: the path of its shared library; NULL if the user named none */
    uint32_t threads;    /* CPU: 0 for every core the process may use */
};

struct device_info {
    char description[128];
    uint32_t max_rows;     /* the most rows in a step, and the best number for prefill */
    uint64_t memory_bytes; /* free for weights and cache */
    double bandwidth;      /* bytes a second by the maker's figure; 0 where it has to be measured */
    bool simulated;        /* wall time on it says nothing about the hardware */
};

/* A back end's own state starts with this. */
struct device {
    const struct backend *backend;
    struct device_info info;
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
};
