/* AVX-512 with VNNI: 32 registers of 16 lanes. */
#include <immintrin.h>

enum { LANES = 16, FLOAT_ROWS = 6, FLOAT_VECTORS = 4, QUANT_ROWS = 6, QUANT_VECTORS = 2 };
enum { DOT_KEEPS_BIAS = 1, DOT_IN_HALVES = 0 };

/* Not the intrinsic, which would let the compiler use that extension in the kernels of processors without it. */
#define DOT_BF16(sum, weights, inputs)                                             \
    __extension__({                                                                \
        __m512 total = (sum);                                                      \
        __asm__("vdpbf16ps %2, %1, %0" : "+v"(total) : "v"(weights), "v"(inputs)); \
        (floats) total;                                                            \
    })

#include "cpu/kernels/body/pairs.h"
#include "cpu/kernels/body/table.h"

INLINE floats multiply_add(floats a, floats b, floats sum)
{
    return _mm512_fmadd_ps(a, b, sum);
}

INLINE floats larger(floats a, floats b)
{
    return _mm512_max_ps(a, b);
}

INLINE floats load_f16(const void *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE halves to_f16(floats values)
{
    return (halves)_mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

INLINE ints dot(enum levels levels, ints sum, words weights, const int8_t *codes, int word)
{
    (void)levels;
    return (ints)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)weights, (__m512i)splat_word(codes, word));
}

INLINE words look_up(const int8_t table[16], words indices)
{
    return (words)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)), (__m512i)indices);
}

/* With the intrinsic, GCC would put the sums off and spill their factors. */
INLINE ints dot_bytes(ints sum, words unsigned_bytes, words signed_bytes)
{
    __m512i total = (__m512i)sum;
    __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(total) : "v"((__m512i)unsigned_bytes), "v"((__m512i)signed_bytes));
    return (ints)total;
}

/* Few rows read INPUT_PAIRS as the blocks that they are. */
static void multiply_any_form(const struct product *product)
{
    if (product->form == INPUT_BF16)
        multiply_as(product, WEIGHT_BF16, INPUT_BF16);
    else if (product->form == INPUT_PAIRS && product->n_rows >= PAIRING_ROWS)
        multiply_pairs(product);
    else
        multiply(product);
}

const struct kernels avx512_kernels = KERNEL_TABLE("AVX-512", multiply, TAKES_BLOCKS);
const struct kernels avx512_bf16_kernels =
    KERNEL_TABLE("AVX-512 with BF16", multiply_any_form, TAKES_BLOCKS, TAKES_BF16);
const struct kernels zen_kernels =
    KERNEL_TABLE("AVX-512 for Zen", multiply_any_form, TAKES_BLOCKS, TAKES_BF16, TAKES_PAIRS);
