/* Any little-endian processor: the compiler's own vectors, which become SSE2, NEON or scalar code. */
enum { LANES = 4, FLOAT_ROWS = 3, FLOAT_VECTORS = 4, QUANT_ROWS = 3, QUANT_VECTORS = 2 };
enum { DOT_KEEPS_BIAS = 1, DOT_IN_HALVES = 0 };

#include "cpu/kernels/body/table.h"

INLINE floats multiply_add(floats a, floats b, floats sum)
{
    return a * b + sum;
}

INLINE floats larger(floats a, floats b)
{
    return choose(a > b, a, b);
}

INLINE halves to_f16(floats values)
{
    return (halves){f16_of_float(values[0]), f16_of_float(values[1]), f16_of_float(values[2]), f16_of_float(values[3])};
}

/* Moves the fields into place and corrects the exponent's bias by multiplying, which also serves subnormals. */
INLINE floats load_f16(const void *from)
{
    words bits = (words)load_bf16(from), sign = bits & 1U << 31;
    floats magnitude = (floats)((bits ^ sign) >> 3) * 0x1p112F;
    words not_finite = (words)(magnitude >= 0x1p16F) & bits_of_float(INFINITY);
    return (floats)(sign | (words)magnitude | not_finite);
}

/* A product of two bytes fits 16 bits, and every vector unit multiplies those. */
INLINE ints dot(enum levels levels, ints sum, words weights, const int8_t *codes, int word)
{
    (void)levels;
    typedef int16_t pairs VECTOR_OF(int32_t);
    typedef uint16_t unsigned_pairs VECTOR_OF(int32_t);
    unsigned_pairs both = (unsigned_pairs)splat_word(codes, word);
    words even = (words)((pairs)(weights & 0x00ff00ff) * ((pairs)(both << 8) >> 8));
    words odd = (words)((pairs)((unsigned_pairs)weights >> 8) * ((pairs)both >> 8));
    return sum + ADD_HALVES(even) + ADD_HALVES(odd);
}

/* Not inlined: sixteen loads at each place in an unrolled tile would take minutes to compile. */
static __attribute__((noinline)) words look_up_bytes(const int8_t table[16], words indices)
{
    uint8_t *each = (uint8_t *)&indices;
    for (size_t i = 0; i < sizeof indices; i++)
        each[i] = (uint8_t)table[each[i]];
    return indices;
}

INLINE words look_up(const int8_t table[16], words indices)
{
    return look_up_bytes(table, indices);
}

const struct kernels portable_kernels = KERNEL_TABLE("portable kernels", multiply, TAKES_BLOCKS);
