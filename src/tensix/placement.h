/* A schedule laid out on a grid: each core's queue of descriptors, and the place of everything in L1 and DRAM. */
#pragma once

#include "tensix/grid.h"
#include "tensix/schedule.h"

/* What a descriptor came from, and what it needs in its core's bank. */
struct origin {
    const struct task *task; /* NULL for the hub's barriers */
    struct columns columns;
    struct region constants; /* empty if it reads none */
};

struct queue {
    struct descriptor *descriptors;
    struct origin *origins;
    uint32_t count;
};

struct placement {
    struct core_layout layout; /* but for what differs between cores, and where host memory is */
    struct queue queues[MAX_CORES];
    struct cache_shape *caches; /* one for each of the plan's */
};

/* Uses the grid's first `cores_used`. Free the placement also on failure. */
ingot_status place_schedule(const struct schedule *schedule, const struct plan *plan, const struct capacity *capacity,
                            const struct grid *grid, uint32_t cores_used, struct placement *placement,
                            ingot_error *err);
void placement_free(struct placement *placement);
