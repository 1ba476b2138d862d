/* Dst, the 512 rows of 16 fp32 numbers that all four units work in. A tile stands there as it does in L1.
 *
 * One unit has Dst at a time. The three threads pass through the same claims in the same order, so each knows who
 * has it, and who must hand it on to whom. Every wait is for something earlier in that order, so none can deadlock. */
#pragma once

#include "tensix/kernels/units/instructions.h"

enum {
    DST_HALF = STRIP_ROWS, /* rows that half a strip takes */
    DST_STRIP = 2 * DST_HALF,
    DST_TILE = TILE_STRIPS * DST_STRIP,
    DST_WIDE_TILE = WIDE_STRIPS * DST_STRIP,
    DST_ROWS = 8 * DST_TILE,
};

enum unit { UNIT_VECTOR, UNIT_MATRIX, UNIT_UNPACKER, UNIT_PACKER };

/* All units but the unpackers read this word, so only the thread that has Dst may write it. */
static inline uint32_t arithmetic_word(enum number_format packed_as)
{
    return ARITHMETIC_FP32_DST | FORMAT_FP16 << ARITHMETIC_B_FORMAT_SHIFT | packed_as << ARITHMETIC_PACK_FORMAT_SHIFT;
}

void dst_start(void);

/* What `unit` does next comes after all that was done to Dst before, and after all that was packed. */
void dst_claim(enum unit unit);

/* The matrix and vector units' rows count from here, which lets a loop's instructions be constants. It is zero
 * between helpers. */
ALWAYS_INLINE void dst_origin(uint32_t row)
{
    configure_thread(THREAD_DST_OFFSET, row);
}

/* In the 16-bit view, the first of the rows that share their storage with those from `dst`, a multiple of 8. */
#define DST_16_BIT_VIEW(dst) (2 * (dst))

/* ---- Turns: while math has Dst, it can pass things to pack, two at a time. Pack may drive the vector unit in its
 * turns, if math does not. To claim Dst for the packer waits for them all. ---- */

enum { TURNS = 2, SEMAPHORE_FREE_TURNS = 4, SEMAPHORE_FULL_TURNS };

ALWAYS_INLINE uint32_t semaphore_field(uint32_t semaphore)
{
    return 1U << semaphore << SEMAPHORE_SHIFT;
}

ALWAYS_INLINE void semaphore_take(uint32_t semaphore)
{
    push(SEMWAIT, BLOCK_EVERYTHING << BLOCK_SHIFT | semaphore_field(semaphore) | WAIT_WHILE_ZERO);
    push(SEMGET, semaphore_field(semaphore));
}

/* Math waits until pack has ended the turn before last; pack waits until math has ended this one. */
ALWAYS_INLINE void turn_begin(void)
{
    if (!ON_UNPACK)
        semaphore_take(ON_MATH ? SEMAPHORE_FREE_TURNS : SEMAPHORE_FULL_TURNS);
}

ALWAYS_INLINE void turn_end(void)
{
    if (!ON_UNPACK)
        push(SEMPOST, semaphore_field(ON_MATH ? SEMAPHORE_FULL_TURNS : SEMAPHORE_FREE_TURNS));
}

ALWAYS_INLINE void turn_end_once_idle(void)
{
    if (!ON_UNPACK)
        stall_until_idle(ON_MATH ? IDLE_MATRIX : IDLE_VECTOR);
    turn_end();
}

/* ---- A relay: unpack, math and pack each work on a place in Dst and hand it on, and it then comes round again. It
 * starts where the packer has Dst and unpack claims it, and claiming it for the packer again ends it. ---- */

enum { RELAY_PLACES = 4 };

ALWAYS_INLINE uint32_t relay_semaphore(uint32_t processor)
{
    return processor == PROCESSOR_UNPACK ? 0 : SEMAPHORE_FULL_TURNS + processor - PROCESSOR_UNPACK;
}

ALWAYS_INLINE void relay_take(void)
{
    semaphore_take(relay_semaphore(PROCESSOR));
}

ALWAYS_INLINE void relay_hand_on(void)
{
    push(SEMPOST, semaphore_field(relay_semaphore(ON_PACK ? PROCESSOR_UNPACK : PROCESSOR + 1)));
}

/* For a relay that only keeps count. */
ALWAYS_INLINE void relay_pass(void)
{
    relay_take();
    relay_hand_on();
}
