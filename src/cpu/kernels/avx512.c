/* AVX-512 with VNNI: 32 registers of 16 lanes. */
#include <immintrin.h>

enum { LANES = 16, TILE_VECTORS = 4, FLOAT_ROWS = 6, QUANT_ROWS = 3 };
#define DOT_BYTES_BIAS Q8_0_BIAS

#include "cpu/kernels/body/table.h"

INLINE floats multiply_add(floats a, floats b, floats sum)
{
    return _mm512_fmadd_ps(a, b, sum);
}

INLINE floats load_f16(const void *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE floats load_bf16(const void *from)
{
    return (floats)((words)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)) << 16);
}

INLINE ints dot_bytes(ints sum, words weights, int32_t codes)
{
    return (ints)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)weights, _mm512_set1_epi32(codes));
}

INLINE ints dot_narrow(ints sum, words weights, int32_t codes)
{
    return dot_bytes(sum, weights, codes);
}

INLINE words look_up(const int8_t table[16], words indices)
{
    return (words)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)), (__m512i)indices);
}

const struct kernels avx512_kernels = KERNEL_TABLE("AVX-512");
