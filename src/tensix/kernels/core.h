/* What every processor of a core sees. The build defines PROCESSOR. */
#pragma once

#include "tensix/protocol/step_record.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR _Pragma("GCC unroll 32") for /* so that instructions to the coprocessor are constants */
#define WORD_AT(address) (*(volatile uint32_t *)(address))

static const struct core_layout *const core = (const struct core_layout *)L1_LAYOUT;
static const struct constants *const constants = (const struct constants *)L1_CONSTANTS;
static volatile struct mailbox *const mailbox = (volatile struct mailbox *)L1_MAILBOX;

static inline const struct step_record *step_record(void)
{
    return (const struct step_record *)core->record.address;
}

static inline const struct descriptor *queued(enum mode mode, uint32_t index)
{
    return (const struct descriptor *)core->modes[mode].queue + index;
}

#define WALL_CLOCK 0xFFB121F0U /* its low half (BlackholeA0/TensixTile/DebugTimestamper) */

static inline uint32_t cycles_now(void)
{
    return WORD_AT(WALL_CLOCK);
}

/* Empties the data cache, which nothing keeps coherent (BlackholeA0/TensixTile/BabyRISCV/MemoryOrdering). */
ALWAYS_INLINE void fence(void)
{
    __asm__ volatile("fence" ::: "memory");
}

/* A fence does not order a store to L1 against a NoC command, but reading it back does (MemoryOrdering). */
ALWAYS_INLINE void settle(const volatile uint32_t *last_stored)
{
    fence();
    (void)*last_stored;
    fence();
}

/* For counters that wrap. */
static inline bool has_reached(uint32_t counter, uint32_t target)
{
    return (int32_t)(counter - target) >= 0;
}

/* What is read afterwards is no older than the condition. */
#define WAIT_UNTIL(condition)              \
    do {                                   \
        do                                 \
            fence();                       \
        while (!(condition));              \
        __asm__ volatile("" ::: "memory"); \
    } while (0)

_Noreturn void kernel_main(void);
