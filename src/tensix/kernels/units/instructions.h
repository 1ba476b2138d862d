/* Handing instructions to the Tensix coprocessor. Each compute processor feeds one of its three threads, and runs
 * ahead of it. Page names below are under BlackholeA0/TensixTile in Tenstorrent's ISA documentation. */
#pragma once

#include "tensix/kernels/core.h"
#include "tensix/protocol/isa.h"

#define ON_UNPACK (PROCESSOR == PROCESSOR_UNPACK)
#define ON_MATH (PROCESSOR == PROCESSOR_MATH)
#define ON_PACK (PROCESSOR == PROCESSOR_PACK)

/* The replay buffer may be loaded only in this way (BabyRISCV/PushTensixInstruction). */
ALWAYS_INLINE void push_by_store(enum opcode opcode, uint32_t fields)
{
    WORD_AT(INSTRUCTION_BUFFER) = (uint32_t)opcode << OPCODE_SHIFT | fields;
}

/* A constant goes into the code itself, rotated (BabyRISCV/PushTensixInstruction). ttsim lets only that form wait for
 * room in its queue, so no long run of instructions may be without one. */
ALWAYS_INLINE void push(enum opcode opcode, uint32_t fields)
{
    uint32_t word = (uint32_t)opcode << OPCODE_SHIFT | fields;
    if (__builtin_constant_p(word))
        __asm__ volatile(".word %0" ::"i"(word << 2 | word >> 30));
    else
        push_by_store(opcode, fields);
}

/* Holds this thread's later instructions until its earlier ones have left the given units. */
ALWAYS_INLINE void stall_until_idle(uint32_t units)
{
    push(STALLWAIT, BLOCK_EVERYTHING << BLOCK_SHIFT | units);
}

/* Holds the processor until its thread has finished everything (BabyRISCV/ManualTTSync). */
ALWAYS_INLINE void drain(void)
{
    WORD_AT(COPROCESSOR_DONE) = 0;
    (void)WORD_AT(COPROCESSOR_DONE);
    fence();
}

/* A configuration word is written from a scalar register, once the units that read it are idle. */
ALWAYS_INLINE void set_scalar(uint32_t scalar, uint32_t value)
{
    push(SETDMAREG, (value & UINT16_MAX) << SETDMAREG_VALUE_SHIFT | 2 * scalar);
    push(SETDMAREG, (value >> 16) << SETDMAREG_VALUE_SHIFT | (2 * scalar + 1));
}

enum { FIRST_KEPT_SCALAR = 8 }; /* those before it are for any helper's use */

ALWAYS_INLINE void write_config(enum config_word word, uint32_t scalar)
{
    push(WRCFG, scalar << WRCFG_SCALAR_SHIFT | word);
}

/* A write takes two cycles. */
ALWAYS_INLINE void await_config(void)
{
    push(NOP, 0);
}

ALWAYS_INLINE void configure_from_scalars(const enum config_word *words, uint32_t count, uint32_t units)
{
    stall_until_idle(IDLE_SCALAR | units);
    UNROLLED_FOR (uint32_t scalar = 0; scalar < count; scalar++)
        write_config(words[scalar], scalar);
    await_config();
}

ALWAYS_INLINE void configure(enum config_word word, uint32_t value, uint32_t units)
{
    set_scalar(0, value);
    configure_from_scalars(&word, 1, units);
}

ALWAYS_INLINE void configure_thread(uint32_t word, uint32_t value)
{
    push(SETC16, word << SETC16_WORD_SHIFT | value);
}

/* The unpackers and the packer count in 16 bytes, and skip a header of that size. */
static inline uint32_t unit_address(uint32_t address)
{
    return address / 16 - 1;
}

/* How many values the next unpack or pack instruction moves for each of its rows or tiles. */
ALWAYS_INLINE void set_value_count(enum counter_set set, uint32_t values)
{
    push(SETADCXX, set << COUNTER_SET_SHIFT | (values - 1) << SETADCXX_LAST_SHIFT);
}

/* The row of 16 numbers that the next unpack or pack instruction starts to read at. */
ALWAYS_INLINE void set_input_row(enum counter_set set, uint32_t row)
{
    push(SETADC, set << COUNTER_SET_SHIFT | SETADC_INPUT_ROW | row);
}

ALWAYS_INLINE void clear_counters(enum opcode which, enum counter_set set)
{
    push(which, set << COUNTER_SET_SHIFT | ALL_FOUR_COUNTERS);
}

ALWAYS_INLINE void thread_start(void)
{
    configure_thread(THREAD_CONFIG_BANK, 0);
    configure_thread(THREAD_DST_OFFSET, 0);
}
