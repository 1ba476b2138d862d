/* A plan laid out on a grid, in both modes: each core's layout and queues, and so the place of everything in L1. */
#pragma once

#include "tensix/grid.h"
#include "tensix/queue.h"

struct placed_core {
    struct core_layout layout; /* but for where host memory is */
    struct queue queues[MODE_COUNT];
};

/* A mode has no phases if the plan does not need it, or if L1 has no room for it. */
struct placement {
    struct storage storage;
    struct schedule schedules[MODE_COUNT];
    uint8_t *arrivals[MODE_COUNT]; /* the hub's tables */
    struct placed_core *cores;
    uint32_t n_cores;
};

/* The plan has passed check_bounds. Uses the grid's first `cores_used`. Free the placement also on failure. */
ingot_status place_plan(const struct plan *plan, const struct capacity *capacity, const struct grid *grid,
                        uint32_t cores_used, const struct encoding *encodings, struct placement *placement,
                        ingot_error *err);
void placement_free(struct placement *placement);
