/* Mistakes with a processor's caches, its memory and its code. */
#include "kernel.h"

KERNEL(answer_at_once)
{
    return ANSWER;
}

KERNEL(raise_flag_later)
{
    idle_for(2000);
    WORD_AT(TARGET) = ANSWER;
    WORD_AT(FLAGS) = true;
    return ANSWER;
}

KERNEL(poll_without_fence)
{
    while (!WORD_AT(FLAGS))
        UNLESS_BUGGY(fence());
    return WORD_AT(TARGET);
}

KERNEL(poll_the_wrong_flag)
{
    await_flag(buggy ? FLAGS + BLOCK_BYTES : FLAGS);
    return WORD_AT(TARGET);
}

KERNEL(reread_after_transfer)
{
    (void)WORD_AT(TARGET);
    start(CONTROL_READ, block_of(BANK, SOURCE, TARGET));
    await_tag(0, 0);
    UNLESS_BUGGY(fence());
    return WORD_AT(TARGET);
}

KERNEL(reread_after_store)
{
    (void)WORD_AT(TARGET);
    idle_for(4000);
    UNLESS_BUGGY(fence());
    return WORD_AT(TARGET);
}

KERNEL(load_unwritten)
{
    UNLESS_BUGGY(WORD_AT(UNWRITTEN) = ANSWER);
    return WORD_AT(UNWRITTEN);
}

KERNEL(copy_unwritten)
{
    return fetch(HOME, buggy ? UNWRITTEN : SOURCE);
}

KERNEL(store_astray)
{
    uint32_t address = buggy ? operand : TARGET;
    WORD_AT(address) = ANSWER;
    return WORD_AT(address);
}

/* Writes a function that returns `upper`, whose low 12 bits are zero, and calls it. */
ALWAYS_INLINE uint32_t write_and_call(uint32_t address, uint32_t upper)
{
    enum { LOAD_UPPER_A0 = 0x537, RETURN = 0x8067 };
    WORD_AT(address) = upper | LOAD_UPPER_A0;
    store_and_settle(address + 4, RETURN);
    return ((uint32_t(*)(void))address)();
}

KERNEL(rewrite_cached_code)
{
    uint32_t first = write_and_call(TARGET, 0);
    return first + write_and_call(buggy ? TARGET : TARGET + BLOCK_BYTES, ANSWER);
}

KERNEL(fence_instructions)
{
    if (buggy)
        __asm__ volatile(".word 0x0000100F"); /* fence.i */
    return ANSWER;
}

/* Jumps into bytes that the host has chosen. */
KERNEL(run_the_flags)
{
    return ((uint32_t(*)(void))FLAGS)() + 1;
}
