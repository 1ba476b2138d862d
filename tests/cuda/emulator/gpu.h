/* cuda/kernels/gpu.h for the host, after NVIDIA's description of each instruction. */
#pragma once

#include "base/clock.h"
#include "cuda/emulator/threads.h"
#include "format/half.h"

#define DEVICE static inline
#define UNROLLED
#define UNROLLED_BY_8

typedef struct {
    _Alignas(8) uint32_t x;
    uint32_t y;
} uint2;

typedef struct {
    _Alignas(16) uint32_t x;
    uint32_t y, z, w;
} uint4;

#define thread_index() (current_thread->index)
#define block_index() (current_thread->block)
#define block_count() ((uint32_t)EMULATED_BLOCKS)
#define shared_memory() (current_thread->shared)
#define sync_block meet_block
#define sync_warp() meet_warp(__LINE__)
#define nanoseconds() ((uint64_t)(clock_seconds() * 1e9))

#define load_streamed(from) (*(from))
#define copy_word(to, from) memcpy(to, from, sizeof(uint64_t))
#define prefetch_line(address) ((void)*(const volatile uint8_t *)(address)) /* so that a stray one faults */
#define start_copy queue_copy
#define end_copy_group close_copy_group
#define wait_for_all_but_last_group land_all_but_last_group
#define count_in_grid count_in_block

#define as_bits bits_of_float
#define as_float float_of_bits
#define widen_f16 float_of_f16
#define divide(dividend, divisor) ((dividend) / (divisor))
#define power_of_two exp2f

DEVICE const uint32_t *words_of_warp(uint32_t own, int purpose)
{
    struct meeting *meeting = next_meeting();
    meeting->words[thread_index() % LANES] = own;
    meet_warp(purpose);
    return meeting->words;
}

DEVICE float exchange(float value, uint32_t bits)
{
    return as_float(words_of_warp(as_bits(value), (int)bits)[thread_index() % LANES ^ bits]);
}

DEVICE uint32_t warp_greatest(uint32_t value)
{
    const uint32_t *words = words_of_warp(value, __LINE__);
    for (int lane = 0; lane < LANES; lane++)
        value = MAX(value, words[lane]);
    return value;
}

DEVICE uint32_t count_in_block(uint32_t *counter, uint32_t amount)
{
    *counter += amount;
    return *counter - amount;
}

DEVICE uint32_t read_count(const uint32_t *counter)
{
    let_others_run();
    return *counter;
}

DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector)
{
    uint32_t picked = 0;
    for (int i = 0; i < 4; i++)
        picked |= (uint32_t)(uint8_t)(((uint64_t)high << 32 | low) >> 8 * (selector >> 4 * i & 7)) << 8 * i;
    return picked;
}

DEVICE uint32_t bf16_pair(float first, float second)
{
    return bf16_of_float(first) | (uint32_t)bf16_of_float(second) << 16;
}

DEVICE uint32_t f16_pair(float first, float second)
{
    return f16_of_float(first) | (uint32_t)f16_of_float(second) << 16;
}

DEVICE uint32_t subtract_bf16_pairs(uint32_t from, uint32_t taken)
{
    return bf16_pair(float_of_bf16(from) - float_of_bf16(taken),
                     float_of_bf16(from >> 16) - float_of_bf16(taken >> 16));
}

DEVICE void sine_and_cosine(float half_turns, float *sine, float *cosine)
{
    *sine = (float)sin(M_PI * half_turns), *cosine = (float)cos(M_PI * half_turns);
}

/* "Matrix fragments for mma.m16n8k16 with floating point type", in the PTX ISA. */
DEVICE void multiply(float (*widen)(uint16_t), float sums[4], const uint32_t a[4], uint32_t b0, uint32_t b1)
{
    struct meeting *meeting = next_meeting();
    uint32_t group = thread_index() % LANES / 4, place = thread_index() % 4;
    for (uint32_t i = 0; i < 8; i++)
        meeting->a[group + (i & 2 ? 8 : 0)][2 * place + (i & 1) + (i >= 4 ? 8 : 0)] = widen(a[i / 2] >> 16 * (i & 1));
    for (uint32_t i = 0; i < 4; i++)
        meeting->b[group][2 * place + (i & 1) + (i >= 2 ? 8 : 0)] = widen((i < 2 ? b0 : b1) >> 16 * (i & 1));
    meet_warp(__LINE__);
    for (uint32_t i = 0; i < 4; i++) {
        const float *row = meeting->a[group + (i >= 2 ? 8 : 0)], *column = meeting->b[2 * place + (i & 1)];
        float parts[4] = {0};
        for (int k = 0; k < 16; k += 4)
            for (int j = 0; j < 4; j++)
                parts[j] += row[k + j] * column[k + j];
        sums[i] += (parts[0] + parts[1]) + (parts[2] + parts[3]);
    }
}

#define multiply_bf16(...) multiply(float_of_bf16, __VA_ARGS__)
#define multiply_f16(...) multiply(float_of_f16, __VA_ARGS__)
