/* One parse or one rendering: its memory, its limits and its way out. All memory belongs to the run, so a failure can
 * jump straight back to run_protected, and the code between has no statuses to pass along. */
#pragma once

#include <setjmp.h>

#include "base/arena.h"
#include "ingot.h"

enum {
    MAX_TEMPLATE_BYTES = 1 << 20,
    MAX_STEPS = 50 * 1000 * 1000,
    MAX_DEPTH = 400,
    MAX_CHARACTERS = 8 * 1000 * 1000, /* in the output, or in any other string */
    MAX_MEMORY_MIB = 512,
};

/* Starts zeroed but for the first two. Its owner frees the arena. */
struct run {
    ingot_error *err;
    ingot_status blame; /* the status of a run_fail */
    uint32_t line;      /* of the template; 0 outside it */
    uint32_t depth;
    size_t steps, memory;
    struct arena arena;
    char *spare; /* the rest of the arena's newest block */
    size_t n_spare;
    jmp_buf exit;
};

ingot_status run_protected(struct run *run, void (*work)(struct run *run, void *context), void *context);

__attribute__((format(printf, 3, 4))) _Noreturn void run_stop(struct run *run, ingot_status status, const char *format,
                                                              ...);

/* For what transformers fails at too, and for what only Ingot does not do. */
#define run_fail(run, ...) run_stop((run), (run)->blame, __VA_ARGS__)
#define run_refuse(run, ...) run_stop((run), INGOT_UNSUPPORTED, __VA_ARGS__)

/* Not zeroed, and never NULL. */
__attribute__((returns_nonnull)) void *run_allocate(struct run *run, size_t count, size_t size);

static inline void run_spend(struct run *run, size_t steps)
{
    if ((run->steps += steps) > MAX_STEPS)
        run_refuse(run, "it takes more than the limit of %d steps", MAX_STEPS);
}

/* Pays for reading characters. Writing them is bounded by the memory. */
static inline void run_scan(struct run *run, size_t characters)
{
    run_spend(run, characters / 16);
}

/* Around everything that recurses. */
static inline void run_enter(struct run *run)
{
    run_spend(run, 1);
    if (++run->depth > MAX_DEPTH)
        run_refuse(run, "it nests deeper than the limit of %d levels", MAX_DEPTH);
}

static inline void run_leave(struct run *run)
{
    run->depth--;
}
