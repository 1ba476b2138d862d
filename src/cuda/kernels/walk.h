/* One launch: every block walks the phases, and takes its turn of each one's tasks. Only a block that has a task waits,
 * and then only for the count of the phase before. */
#pragma once

#include "cuda/kernels/attention.h"
#include "cuda/kernels/experts.h"
#include "cuda/kernels/matmul.h"
#include "cuda/kernels/recurrent.h"
#include "cuda/kernels/rows.h"
#include "cuda/kernels/wide_matmul.h"

/* clang-format off */
/*    kind                  its tasks                                           what runs them */
#define STAGES(X)                                                                                \
    X(STAGE_EMBED,          embed_tasks(stage),                                 run_embed)       \
    X(STAGE_ELEMENTS,       this_pass()->n_rows * element_tasks_per_row(stage), run_elements)    \
    X(STAGE_MATMUL,         matmul_tasks(stage),                                run_matmul)      \
    X(STAGE_ROUND,          this_pass()->n_rows,                                run_round)       \
    X(STAGE_EXPAND,         expand_tasks(stage),                                run_expand)      \
    X(STAGE_WIDE_MATMUL,    wide_matmul_tasks(stage),                           run_wide_matmul) \
    X(STAGE_HEADS,          head_tasks(stage),                                  run_heads)       \
    X(STAGE_ATTENTION,      attention_tasks(stage),                             run_attention)   \
    X(STAGE_CONVOLUTION,    value_tasks(stage),                                 run_convolution) \
    X(STAGE_DELTA_RULE,     delta_rule_tasks(stage),                            run_delta_rule)  \
    X(STAGE_ROUTE,          DIV_UP(this_pass()->n_rows, WARPS),                 run_route)       \
    X(STAGE_MIX,            value_tasks(stage),                                 run_mix)         \
    X(STAGE_GATHER,         gather_tasks(stage),                                run_gather)      \
    X(STAGE_SIFT,           sift_tasks(stage),                                  run_sift)
/* clang-format on */

#define COUNT_TASKS(name, count, run) \
    if (stage->kind == (name))        \
        return count;
#define RUN_TASKS(name, count, run) \
    if (stage->kind == (name))      \
        run(stage, tasks);

DEVICE uint32_t task_count(const struct stage *stage)
{
    STAGES(COUNT_TASKS)
    return 0;
}

/* What a phase waits for. */
struct goal {
    const uint32_t *counter;
    uint32_t count;
};

DEVICE void await(struct goal goal)
{
    while (thread_index() == 0 && goal.count > 0 && read_count(goal.counter) < goal.count)
        continue;
    sync_block();
}

/* Into shared memory, since waiting empties L1. */
DEVICE const struct phase *fetch_phase(uint32_t index)
{
    struct phase *phase = &block_state()->phase;
    sync_block();
    for (uint32_t at = thread_index() * sizeof(uint64_t); at < sizeof *phase; at += THREADS * sizeof(uint64_t))
        copy_word((uint8_t *)phase + at, (const uint8_t *)&this_pass()->phases[index] + at);
    sync_block();
    return phase;
}

/* Returns how many tasks the whole phase has. */
DEVICE uint32_t run_phase(uint32_t index, struct goal before)
{
    const struct phase *phase = fetch_phase(index);
    prefetch(phase->upcoming, phase->upcoming_bytes, block_index() * THREADS + thread_index(), block_count() * THREADS);
    uint32_t dealt = 0, done = 0;
    for (uint32_t i = 0; i < phase->n_stages; i++) {
        const struct stage *stage = &phase->stages[i];
        struct tasks tasks = {(block_index() + block_count() - dealt % block_count()) % block_count(),
                              task_count(stage)};
        dealt += tasks.count;
        if (tasks.first >= tasks.count)
            continue;
        bool is_timed = this_pass()->times && thread_index() == 0;
        struct stage_times times = {is_timed ? nanoseconds() : 0, 0, 0};
        if (done == 0)
            await(before);
        times.start = is_timed ? nanoseconds() : 0;
        STAGES(RUN_TASKS)
        sync_block();
        done += DIV_UP(tasks.count - tasks.first, block_count());
        if (is_timed) {
            times.end = nanoseconds();
            this_pass()->times[(index * PHASE_STAGES + i) * block_count() + block_index()] = times;
        }
    }
    if (done > 0 && thread_index() == 0)
        count_in_grid(&this_pass()->counters[index], done);
    return dealt;
}

DEVICE void walk(const struct pass *pass)
{
    if (thread_index() == 0)
        block_state()->pass = *pass;
    struct goal before = {NULL, 0};
    for (uint32_t index = 0; index < pass->n_phases; index++) {
        uint32_t count = run_phase(index, before);
        if (count > 0)
            before.counter = &pass->counters[index], before.count = count;
    }
}
