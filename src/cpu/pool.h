/* Resident threads that run a list of phases at one ring of a doorbell. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "cpu/region.h"

/* Tasks that may run in any order, once every task of the phase before has finished. Each thread starts on a run of
 * neighbours, so that it reads on through memory, and then helps the others with theirs. */
struct phase {
    void (*run)(const void *context, uint32_t task);
    const void *context;
    uint32_t n_tasks;
    /* Unless NULL: task i starts by reading from stream + i * task_bytes. Threads fetch some of it while they wait. */
    const uint8_t *stream;
    size_t task_bytes;
};

struct pool;

/* `threads` counts the caller, which is thread 0; 0 means every core that the process may use. */
ingot_status pool_create(uint32_t threads, struct pool **pool, ingot_error *err);
void pool_destroy(struct pool *pool);
uint32_t pool_threads(const struct pool *pool);

/* Within a task: the number of the thread that runs it, for choosing scratch memory. */
uint32_t pool_thread(void);

/* Returns when all is done. One caller at a time. */
void pool_run(struct pool *pool, const struct phase *phases, uint32_t n_phases);
