/* Finding each row's greatest logits. A task keeps the greatest of 4,096, and further stages sift what those kept. */
#pragma once

#include "cuda/kernels/block.h"

/* Never 0, and no two alike. Adding 0 makes the two zeros one. */
DEVICE uint64_t key_of(float logit, uint32_t index)
{
    uint32_t bits = as_bits(logit + 0.0F);
    return (uint64_t)(bits >> 31 ? ~bits : bits | 0x80000000) << 32 | ~index;
}

DEVICE uint32_t sift_tasks(const struct stage *stage)
{
    return this_pass()->top_k ? this_pass()->n_rows * DIV_UP(stage->operand.width, SIFTED_KEYS) : 0;
}

DEVICE uint64_t read_key(const struct stage *stage, uint32_t row, uint32_t index)
{
    size_t at = (size_t)row * stage->operand.width + index;
    if (index >= stage->operand.width)
        return 0;
    if (stage->sieve.keys)
        return stage->sieve.keys[at];
    return stage->operand.a[at] > -INFINITY ? key_of(stage->operand.a[at], index) : 0;
}

/* A bound that exactly top_k of the block's keys reach, found a bit at a time; or 1 if there are too few. */
DEVICE uint64_t find_bound(const uint64_t keys[SIFTED_KEYS / THREADS])
{
    uint64_t bound = 0;
    for (uint64_t bit = 1ULL << 63; bit; bit >>= 1) {
        uint32_t own = 0;
        EACH (i, SIFTED_KEYS / THREADS)
            own += keys[i] >= (bound | bit);
        uint32_t reaching = (uint32_t)block_sum((float)own);
        bound |= reaching >= this_pass()->top_k ? bit : 0;
        if (reaching == this_pass()->top_k)
            break;
    }
    return MAX(bound, 1);
}

DEVICE void run_sift(const struct stage *stage, struct tasks tasks)
{
    uint32_t row_tasks = DIV_UP(stage->operand.width, SIFTED_KEYS), *n_kept = (uint32_t *)workspace();
    FOR_EACH_TASK (task, tasks) {
        uint64_t keys[SIFTED_KEYS / THREADS], *kept = stage->sieve.kept + (size_t)task * MOST_TOP_K;
        EACH (i, COUNT_OF(keys))
            keys[i] = read_key(stage, task / row_tasks, task % row_tasks * SIFTED_KEYS + i * THREADS + thread_index());
        if (thread_index() == 0)
            *n_kept = 0;
        if (thread_index() < MOST_TOP_K)
            kept[thread_index()] = 0;
        uint64_t bound = find_bound(keys);
        EACH (i, COUNT_OF(keys))
            if (keys[i] >= bound)
                kept[count_in_block(n_kept, 1)] = keys[i];
        sync_block();
    }
}
