/* The start and the end of every benchmark. */
#pragma once

#include "task.h"
#include "tensix/kernels/core.h"

ALWAYS_INLINE struct task await_task(void)
{
    WAIT_UNTIL(WORD_AT(GO));
    return *(const struct task *)TASK;
}

static inline _Noreturn void rest(void)
{
    for (;;)
        continue;
}

static inline _Noreturn void answer(uint32_t cycles)
{
    WORD_AT(CYCLES) = cycles;
    rest();
}
