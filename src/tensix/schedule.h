/* A plan as tasks for the grid, in one mode: what each computes, on which cores, in which phase, and where in L1 it
 * leaves it. Phases are separated by barriers; within one, a task needs only what its own core has made. */
#pragma once

#include "tensix/storage.h"

enum { MAX_TASKS_PER_OP = 4 }; /* its own two, and a pick for each input */

/* A value and its lifetime. Each task writes a new one, so none is overwritten while another core reads it. */
struct variable {
    struct value value;
    uint32_t tiles;
    uint32_t bytes;              /* on each core */
    uint32_t written, last_read; /* phases */
    bool is_head;
    bool scattered;           /* written by other cores than its owners */
    struct variable *whole;   /* if it is a run of another's tiles; its address then counts from that one's */
    struct variable *operand; /* in the form that matmuls want, once there is one */
};

struct task {
    enum descriptor_op op;
    uint32_t variant;        /* the embedding's key, the formula, the ending, or the part of the cache */
    const struct op *source; /* the first that it stands for; NULL for the emitting of logits */
    const struct variable *out, *in[MAX_OP_INPUTS];
    uint32_t phase;
    bool is_head;
};

struct schedule {
    struct task *tasks;
    struct variable *variables;
    uint32_t n_tasks, n_variables;
    uint32_t n_phases;
    uint64_t l1_bytes; /* that the values take; their addresses count from 0 */
};

/* Of the layout, only the banks and the crews matter. Free the schedule also on failure. */
ingot_status schedule_plan(const struct plan *plan, const struct storage *storage, const struct core_layout *layout,
                           enum mode mode, struct schedule *schedule, ingot_error *err);
void schedule_free(struct schedule *schedule);
