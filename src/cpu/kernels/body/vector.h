/* Vectors of LANES numbers, and the few operations on them that each instruction set supplies.
 *
 * A set's file defines these first. A tile's shape is chosen so that its sums stay in registers.
 *   LANES                        32-bit numbers in a vector; it divides PANEL
 *   FLOAT_ROWS, FLOAT_VECTORS    the tallest tile for floats, of at most 6 rows
 *   QUANT_ROWS, QUANT_VECTORS    the same for quantised weights, of at most a panel
 *   DOT_KEEPS_BIAS               whether `dot` leaves Q8_0's bias in whole bytes
 *   DOT_IN_HALVES                whether it keeps tiny levels' sums as halves of 16 bits, for ADD_HALVES to add up */
#pragma once

#include <math.h>
#include <string.h>

#include "cpu/kernels/kernels.h"

/* Kernels are specialised by inlining them with constant arguments, and then unrolled so that arrays are registers. */
#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline))
#else /* no branch would be dropped from the copies, which then take minutes to compile */
#define INLINE static inline
#endif
#define UNROLLED _Pragma("GCC unroll 32")

enum { LANE_BITS = __builtin_ctz(LANES) };

#define VECTOR_OF(type) __attribute__((vector_size(LANES * sizeof(type)), aligned(1), may_alias))
typedef float floats VECTOR_OF(float);
typedef int32_t ints VECTOR_OF(int32_t);
typedef uint32_t words VECTOR_OF(uint32_t);
typedef uint16_t halves VECTOR_OF(uint16_t);

INLINE floats multiply_add(floats a, floats b, floats sum);
INLINE floats larger(floats a, floats b); /* b, or with NEON a NaN, if either is one */
INLINE floats load_f16(const void *from);
INLINE halves to_f16(floats values);

/* Weights as `dot` takes them, a byte each. */
enum levels {
    LEVELS_WHOLE,  /* Q8_0_BIAS more than they stand for */
    LEVELS_NARROW, /* below 64 */
    LEVELS_TINY,   /* below 16 */
};

/* Adds to each lane the dot product of its four weights with the same four signed codes, those of one word. */
INLINE ints dot(enum levels levels, ints sum, words weights, const int8_t *codes, int word);

/* Adds each lane's two signed halves. A set may know a quicker way. */
#ifndef ADD_HALVES
#define ADD_HALVES(sums) (((ints)((words)(sums) << 16) >> 16) + ((ints)(sums) >> 16))
#endif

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

/* These two touch no more lanes than `count`. */
INLINE floats load_up_to(const float *from, size_t count)
{
    if (count >= LANES)
        return load(from);
    float part[LANES] = {0};
    return load(memcpy(part, from, count * sizeof *from));
}

INLINE void store_up_to(float *to, floats values, size_t count)
{
    float part[LANES];
    store(count >= LANES ? to : part, values);
    if (count < LANES)
        memcpy(to, part, count * sizeof *to);
}

INLINE floats load_bf16(const void *from)
{
    return (floats)(__builtin_convertvector(*(const halves *)from, words) << 16);
}

INLINE ints splat_word(const void *from, size_t word)
{
    int32_t value;
    memcpy(&value, (const uint8_t *)from + word * sizeof value, sizeof value);
    return (ints){0} + value;
}

INLINE floats splat(float value)
{
    return value - (floats){0};
}

INLINE floats choose(ints mask, floats if_set, floats if_clear)
{
    return (floats)((mask & (ints)if_set) | (~mask & (ints)if_clear));
}

/* Added to a magnitude below 2^22, it leaves no bits for a fraction, and the nearest integer in the lowest ones. */
#define ROUNDING_SHIFT 0x1.8p23F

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
    x = -larger(splat(-highest), -larger(splat(lowest), x));
    floats shifted = multiply_add(x, splat((float)M_LOG2E), splat(ROUNDING_SHIFT)), n = shifted - ROUNDING_SHIFT;
    floats r = multiply_add(n, splat(-ln2_low), multiply_add(n, splat(-ln2_high), x));
    static const float terms[] = {1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 1 / 2.0F, 1, 1};
    floats series = splat(1 / 5040.0F);
    UNROLLED
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        series = multiply_add(series, r, splat(terms[i]));
    floats power = (floats)(((words)shifted + 127) << 23);
    return choose(vanishes, splat(0), series * power);
}
