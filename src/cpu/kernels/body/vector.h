/* Vectors of LANES numbers, and the few operations on them that each instruction set supplies.
 *
 * A set's file defines these first:
 *   LANES                      32-bit numbers in a vector; it divides PANEL
 *   TILE_VECTORS               a tile's width, chosen with its height so that its sums stay in registers
 *   FLOAT_ROWS, QUANT_ROWS     a tile's height, at most 6
 *   DOT_BYTES_BIAS             how much of Q8_0's bias dot_bytes leaves in each weight */
#pragma once

#include <math.h>
#include <string.h>

#include "cpu/kernels/kernels.h"

/* Kernels are specialised by inlining them with constant arguments, and then unrolled so that arrays are registers. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { LANE_BITS = __builtin_ctz(LANES), LINE_BYTES = 64 };

#define VECTOR_OF(type) __attribute__((vector_size(LANES * sizeof(type)), aligned(1), may_alias))
typedef float floats VECTOR_OF(float);
typedef int32_t ints VECTOR_OF(int32_t);
typedef uint32_t words VECTOR_OF(uint32_t);
typedef uint16_t halves VECTOR_OF(uint16_t);

INLINE floats multiply_add(floats a, floats b, floats sum);
INLINE floats load_f16(const void *from);
INLINE floats load_bf16(const void *from);

/* Each adds to each lane the dot product of its four unsigned weights with the same four signed codes. */
INLINE ints dot_bytes(ints sum, words weights, int32_t codes);
INLINE ints dot_narrow(ints sum, words weights, int32_t codes); /* for weights below 64 */

/* Each byte, which is below 16, becomes that entry of the table. */
INLINE words look_up(const int8_t table[16], words indices);

INLINE floats load(const void *from)
{
    return *(const floats *)from;
}

INLINE void store(float *to, floats value)
{
    *(floats *)to = value;
}

INLINE floats splat(float value)
{
    return value - (floats){0};
}

INLINE floats choose(ints mask, floats if_set, floats if_clear)
{
    return (floats)((mask & (ints)if_set) | (~mask & (ints)if_clear));
}

INLINE floats larger(floats a, floats b)
{
    return choose(a > b, a, b);
}

/* To the nearest, for magnitudes below 2^22: adding this much leaves no bits for a fraction. */
INLINE floats round_to_whole(floats x)
{
    return (x + 0x1.8p23F) - 0x1.8p23F;
}

/* Lane i of the result is lane i ^ distance. Folding a vector onto itself so, at each distance, reduces it. */
INLINE floats exchange_lanes(floats x, int distance)
{
    floats exchanged = x;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        exchanged[i] = x[i ^ distance];
    return exchanged;
}

INLINE float sum_of_lanes(floats x)
{
    UNROLLED
    for (int level = 0; level < LANE_BITS; level++)
        x += exchange_lanes(x, 1 << level);
    return x[0];
}

INLINE float largest_lane(floats x)
{
    UNROLLED
    for (int level = 0; level < LANE_BITS; level++)
        x = larger(x, exchange_lanes(x, 1 << level));
    return x[0];
}

/* e^x = 2^n e^r, with |r| at most ln(2) / 2 and e^r by its series; good to two units in the last place. It is 0 below
 * the normal numbers and stops growing just short of infinity. */
INLINE floats exponential(floats x)
{
    const float lowest = -87, highest = 88, ln2_high = 0x1.62ep-1F, ln2_low = (float)(M_LN2 - 0x1.62ep-1);
    ints vanishes = x < lowest;
    x = choose(x > highest, splat(highest), larger(splat(lowest), x));
    floats n = round_to_whole(x * (float)M_LOG2E);
    floats r = multiply_add(n, splat(-ln2_low), multiply_add(n, splat(-ln2_high), x));
    static const float terms[] = {1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 1 / 2.0F, 1, 1};
    floats series = splat(1 / 5040.0F);
    UNROLLED
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        series = multiply_add(series, r, splat(terms[i]));
    floats power = (floats)((words)(__builtin_convertvector(n, ints) + 127) << 23);
    return choose(vanishes, splat(0), series * power);
}
