/* All that a loaded plan holds of the GPU's memory. */
#pragma once

#include "base/arena.h"
#include "cuda/protocol/stage.h"
#include "cuda/weights.h"
#include "model/backend.h"

enum {
    EXACT_ROWS = 16,     /* a sequence with more in a step takes a wide pass */
    EXPANDED_COPIES = 3, /* so that the matmuls of queries, keys and values can share a phase */
};

struct storage {
    const struct plan *plan;
    const struct gpu *gpu;
    struct arena arena; /* of the host */
    struct weights weights;
    float **buffers;            /* [buffer] */
    struct company **companies; /* [buffer], for one that holds a route */
    struct heads *caches;       /* [cache]: where it is, and its sizes */
    float *states;
    uint64_t slot_values;

    /* Scratch. */
    float *rounded, *expanded[EXPANDED_COPIES], *expert_rows, *partials;
    uint32_t *query_arrivals;
    uint32_t **route_arrivals; /* [buffer] */
    uint64_t *sifted[2];

    void **allocations;
    size_t n_allocations, needed_bytes;
    ingot_status status; /* the first failure */
    ingot_error *err;
};

ingot_status storage_create(struct storage *storage, const struct gpu *gpu, const struct plan *plan,
                            const struct capacity *capacity, ingot_error *err);
void storage_destroy(struct storage *storage); /* also after a failure, or while it is still zeroed */

/* What storage_create would take; 0 if the host has no memory to work it out. */
size_t storage_bytes(const struct plan *plan, const struct capacity *capacity);

/* More zeroed memory. After a failure these only count their bytes, so that storage_check can say what was needed. */
void *storage_take(struct storage *storage, size_t bytes);
ingot_status storage_check(const struct storage *storage, ingot_error *err);

/* Both are [BLOCK_POSITIONS][kv_heads][head_size]. */
ingot_status storage_write_block(const struct storage *storage, uint32_t cache, uint32_t block, const float *keys,
                                 const float *values, ingot_error *err);
