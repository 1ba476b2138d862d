/* AVX2 with FMA and F16C: 16 registers of 8 lanes. */
#include <immintrin.h>

enum { LANES = 8, TILE_VECTORS = 2, FLOAT_ROWS = 6, QUANT_ROWS = 3, DOT_BYTES_BIAS = 0 };

#include "cpu/kernels/body/table.h"

INLINE floats multiply_add(floats a, floats b, floats sum)
{
    return _mm256_fmadd_ps(a, b, sum);
}

INLINE floats load_f16(const void *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE floats load_bf16(const void *from)
{
    return (floats)((words)_mm256_cvtepu16_epi32(_mm_loadu_si128(from)) << 16);
}

/* Pairs of products pass through 16 bits and saturate there, so no weight may be above 128. */
INLINE ints dot_small(ints sum, __m256i weights, __m256i codes)
{
    return sum + (ints)_mm256_madd_epi16(_mm256_maddubs_epi16(weights, codes), _mm256_set1_epi16(1));
}

/* So the bias comes off, and each weight hands its sign to the code. */
INLINE ints dot_bytes(ints sum, words weights, int32_t codes)
{
    __m256i unbiased = _mm256_sub_epi8((__m256i)weights, _mm256_set1_epi8((char)Q8_0_BIAS));
    return dot_small(sum, _mm256_abs_epi8(unbiased), _mm256_sign_epi8(_mm256_set1_epi32(codes), unbiased));
}

INLINE ints dot_narrow(ints sum, words weights, int32_t codes)
{
    return dot_small(sum, (__m256i)weights, _mm256_set1_epi32(codes));
}

INLINE words look_up(const int8_t table[16], words indices)
{
    return (words)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                                      (__m256i)indices);
}

const struct kernels avx2_kernels = KERNEL_TABLE("AVX2");
