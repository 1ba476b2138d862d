/* Resident threads that run a list of phases at one ring of a doorbell. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "ingot.h"

enum { CACHE_LINE = 64 };

/* Tasks that may run in any order, once every task of the phase before has finished. */
struct phase {
    void (*run)(const void *context, uint32_t task);
    const void *context;
    uint32_t n_tasks;
    /* The pool's own. Apart, so that threads which watch the second do not slow those that take from the first. */
    alignas(CACHE_LINE) atomic_uint claimed;
    alignas(CACHE_LINE) atomic_uint finished;
};

struct pool;

/* `threads` counts the caller, which is thread 0; 0 means every core that the process may use. */
ingot_status pool_create(uint32_t threads, struct pool **pool, ingot_error *err);
void pool_destroy(struct pool *pool);
uint32_t pool_threads(const struct pool *pool);

/* Within a task: the number of the thread that runs it, for choosing scratch memory. */
uint32_t pool_thread(void);

/* Returns when all is done. One caller at a time. */
void pool_run(struct pool *pool, struct phase *phases, uint32_t n_phases);
