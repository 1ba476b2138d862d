/* What lies where in DRAM: each op's constants, then RoPE's angles, then the caches and the states. Every bank is cut
 * the same way. */
#pragma once

#include "model/backend.h"
#include "tensix/protocol/states.h"
#include "tensix/tilize.h"

/* Besides the engine's slots: for where a step is cut into pieces, which take them by turns. */
enum { SPARE_SLOTS = 2 };

struct stored {
    struct stripes stripes;
    uint32_t count, stripe_bytes; /* no stripes if the op has no constants, or shares an earlier op's */
    struct encoding encoding;     /* matmul */
    uint32_t joined;              /* matmul: how many of the next ops' stripes go on from these, as one matrix */
    struct states states;
};

struct storage {
    struct stored *ops;         /* one for each of the plan's */
    struct cache_shape *caches; /* likewise */
    struct region constants, cache_region;
};

/* `encodings` has one for each op. Refuses what a card has no room for. Free the storage also on failure. */
ingot_status storage_plan(const struct plan *plan, const struct capacity *capacity, uint32_t n_banks,
                          const struct encoding *encodings, struct storage *storage, ingot_error *err);
void storage_free(struct storage *storage);

/* Of places in a circle, where to start dealing `count` things so that those which get one more than the others have
 * the least load. It starts at `first`, or a multiple of `step` after it. */
uint32_t idlest_start(const uint64_t *loads, uint32_t places, uint32_t count, uint32_t first, uint32_t step);
