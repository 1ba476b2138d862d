/* All that the kernels ask of a GPU. They are otherwise plain C, so the tests can run them on another version of this.
 * The instructions are those of NVIDIA's PTX ISA, for sm_80 and later. */
#pragma once

#include <math.h>

#include "cuda/protocol/stage.h"

#define DEVICE static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define UNROLLED_BY_8 _Pragma("unroll 8")

#define WHOLE_WARP 0xffffffffU

/* ---- Threads ---- */

/* Opaque, or the compiler works out every stage's offsets at the start, and they take the registers of all. */
DEVICE uint32_t thread_index(void)
{
    uint32_t index;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    __builtin_assume(index < THREADS);
    return index;
}

DEVICE uint32_t block_index(void)
{
    return blockIdx.x;
}

DEVICE uint32_t block_count(void)
{
    return gridDim.x;
}

DEVICE void *shared_memory(void)
{
    extern __shared__ uint4 shared[];
    return shared;
}

DEVICE void sync_block(void)
{
    __syncthreads();
}

DEVICE void sync_warp(void)
{
    __syncwarp();
}

/* The value of the lane whose number differs from this one's in `bits`. */
DEVICE float exchange(float value, uint32_t bits)
{
    return __shfl_xor_sync(WHOLE_WARP, value, bits);
}

DEVICE uint32_t warp_greatest(uint32_t value)
{
    return __reduce_max_sync(WHOLE_WARP, value);
}

DEVICE uint64_t nanoseconds(void)
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* ---- Memory ---- */

/* These two return what the counter held. This one is for a counter in shared memory, and orders nothing. */
DEVICE uint32_t count_in_block(uint32_t *counter, uint32_t amount)
{
    return atomicAdd(counter, amount);
}

/* What this block wrote before its last sync_block shows to any that then sees the count, and the other way round. */
DEVICE uint32_t count_in_grid(uint32_t *counter, uint32_t amount)
{
    uint32_t before;
    asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], %2;" : "=r"(before) : "l"(counter), "r"(amount) : "memory");
    return before;
}

DEVICE uint32_t read_count(const uint32_t *counter)
{
    uint32_t count;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
    return count;
}

/* For what is read once, and so should not push anything out of L1. */
DEVICE uint4 load_streamed(const uint4 *from)
{
    return __ldcg(from);
}

/* Eight aligned bytes of any type. */
DEVICE void copy_word(void *to, const void *from)
{
    *(volatile uint64_t *)to = __ldg((const unsigned long long *)from);
}

DEVICE void prefetch_line(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

/* To shared memory. It may arrive as late as the wait for its group. */
DEVICE void start_copy(uint4 *to, const uint4 *from)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((uint32_t)__cvta_generic_to_shared(to)),
                 "l"(__cvta_generic_to_global(from))
                 : "memory");
}

DEVICE void end_copy_group(void)
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

DEVICE void wait_for_all_but_last_group(void)
{
    asm volatile("cp.async.wait_group 1;" ::: "memory");
}

/* ---- Numbers. Of a pair, the first is in the low half of the word. ---- */

DEVICE uint32_t as_bits(float value)
{
    return __float_as_uint(value);
}

DEVICE float as_float(uint32_t bits)
{
    return __uint_as_float(bits);
}

/* Each of the selector's four nibbles picks one of the eight bytes. */
DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector)
{
    return __byte_perm(low, high, selector);
}

DEVICE uint32_t bf16_pair(float first, float second)
{
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

DEVICE uint32_t f16_pair(float first, float second)
{
    uint32_t pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

DEVICE float widen_f16(uint16_t half)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

DEVICE uint32_t subtract_bf16_pairs(uint32_t from, uint32_t taken)
{
    const uint32_t minus_ones = 0xbf80bf80;
    uint32_t difference;
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(difference) : "r"(taken), "r"(minus_ones), "r"(from));
    return difference;
}

/* To two units in the last place, without a branch. A divisor past 2^126 gives 0. */
DEVICE float divide(float dividend, float divisor)
{
    return __fdividef(dividend, divisor);
}

/* Of a number that is at most a little above 0. */
DEVICE float power_of_two(float exponent)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
}

DEVICE void sine_and_cosine(float half_turns, float *sine, float *cosine)
{
    sincospif(half_turns, sine, cosine);
}

/* A warp's sums [16][8] += A [16][16] times B [16][8]. Lane 4g + t has these pairs, each of columns 2t and 2t + 1:
 *
 *     sums   0, 1: row g           2, 3: row g + 8
 *     a      0: row g              1: row g + 8           2 and 3: the same, 8 columns on
 *     b      of B transposed, 0: row g                    1: the same, 8 columns on */
#define MULTIPLY_IN(type)                                                                     \
    DEVICE void multiply_##type(float sums[4], const uint32_t a[4], uint32_t b0, uint32_t b1) \
    {                                                                                         \
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." #type "." #type ".f32 "         \
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"        \
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])             \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));         \
    }
MULTIPLY_IN(bf16)
MULTIPLY_IN(f16)
