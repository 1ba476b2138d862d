/* What every stage uses of its block: who a thread is, shared memory, and sums. */
#pragma once

#include <assert.h>

#include GPU_HEADER

/* The start of shared memory. The rest is the workspace of whichever stage is running. */
struct block_state {
    struct pass pass;
    struct phase phase;
    float warp_sums[WARPS];
    bool is_last;
};

enum {
    WORKSPACE_AT = ROUND_UP(sizeof(struct block_state), 128),
    LEAST_WORKSPACE_BYTES = LEAST_SHARED_BYTES - WORKSPACE_AT,
    LINE_BYTES = 128
};

/* A block has every block_count-th task of a stage, from `first`. */
struct tasks {
    uint32_t first, count;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare */
#define FOR_EACH_TASK(task, tasks) for (uint32_t task = (tasks).first; task < (tasks).count; task += block_count())
#define EACH(index, count) UNROLLED for (uint32_t index = 0; index < (count); index++)
#define EACH_IN_EIGHTS(index, count) UNROLLED_BY_8 for (uint32_t index = 0; index < (count); index++)
/* NOLINTEND(bugprone-macro-parentheses) */

DEVICE struct block_state *block_state(void)
{
    return (struct block_state *)shared_memory();
}

DEVICE const struct pass *this_pass(void)
{
    return &block_state()->pass;
}

DEVICE void *workspace(void)
{
    return (uint8_t *)shared_memory() + WORKSPACE_AT;
}

DEVICE uint32_t warp_index(void)
{
    return thread_index() / LANES;
}

DEVICE uint32_t lane_index(void)
{
    return thread_index() % LANES;
}

/* The g and t of a tensor core's lane 4g + t. */
DEVICE uint32_t lane_g(void)
{
    return lane_index() / 4;
}

DEVICE uint32_t lane_t(void)
{
    return thread_index() % 4;
}

/* Over each run of `lanes`, a power of two. All of them get the same bits. */
DEVICE float sum_over(uint32_t lanes, float value)
{
    for (uint32_t bit = 1; bit < lanes; bit *= 2)
        value += exchange(value, bit);
    return value;
}

DEVICE float block_sum(float value)
{
    float *sums = block_state()->warp_sums, total = 0;
    value = sum_over(LANES, value);
    if (lane_index() == 0)
        sums[warp_index()] = value;
    sync_block();
    EACH (warp, WARPS)
        total += sums[warp];
    sync_block();
    return total;
}

/* True in the last of `expected` blocks to get here, which then sees what all of them wrote. */
DEVICE bool arrives_last(uint32_t *arrivals, uint32_t expected)
{
    sync_block();
    if (expected == 1)
        return true;
    if (thread_index() == 0) {
        block_state()->is_last = count_in_grid(arrivals, 1) + 1 == expected;
        if (block_state()->is_last)
            *arrivals = 0;
    }
    sync_block();
    return block_state()->is_last;
}

/* Into L2, shared among `threads` of which this is `thread`. */
DEVICE void prefetch(const uint8_t *start, uint32_t bytes, uint32_t thread, uint32_t threads)
{
    for (uint32_t at = thread * LINE_BYTES; at < bytes; at += threads * LINE_BYTES)
        prefetch_line(start + at);
}
