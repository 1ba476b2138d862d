/* A plan as tasks for the grid: what each computes, on which cores, in which phase, and where in L1 it leaves it.
 * Phases are separated by barriers; within one, a task needs only what its own core has made. */
#pragma once

#include "model/backend.h"
#include "tensix/tilize.h"

/* Each task's output is a new value, so nothing is overwritten while another core may be reading it. */
struct slot {
    struct value value;
    uint32_t tiles;
    uint32_t bytes;              /* on each core */
    uint32_t written, last_read; /* phases */
    bool scattered;              /* written by other cores than its owners */
    struct slot *shrunk;         /* its copy for quantised matmuls, once there is one */
};

struct task {
    enum descriptor_op op;
    uint32_t variant;        /* the embedding's key, the formula, or the part of the cache */
    const struct op *source; /* NULL for the emitting of logits */
    const struct slot *out, *in[2];
    uint32_t phase;
    bool is_head;
    struct encoding encoding; /* matmul */
};

struct schedule {
    struct task *tasks;
    struct slot *slots;
    uint32_t n_tasks, n_slots;
    uint32_t n_phases;
    uint64_t l1_bytes; /* that the values take, from L1_PLAN */
};

/* Refuses, by name, what the kernels cannot run. Free the schedule also on failure. */
ingot_status schedule_plan(const struct plan *plan, const struct capacity *capacity, uint32_t n_cores,
                           struct schedule *schedule, ingot_error *err);
void schedule_free(struct schedule *schedule);

/* One KV head's share of an attention's slot of partial results. */
uint32_t partials_per_head(const struct slot *partials, uint32_t kv_heads, uint32_t n_cores);
