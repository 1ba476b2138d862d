/* What AVX2 and AVX-VNNI share, with FMA and F16C: 16 registers of 8 lanes. */
#pragma once

#include <immintrin.h>

enum { LANES = 8, FLOAT_ROWS = 6, FLOAT_VECTORS = 2, QUANT_ROWS = 4, QUANT_VECTORS = 2 };

#include "cpu/kernels/body/table.h"

INLINE floats multiply_add(floats a, floats b, floats sum)
{
    return _mm256_fmadd_ps(a, b, sum);
}

INLINE floats larger(floats a, floats b)
{
    return _mm256_max_ps(a, b);
}

INLINE floats load_f16(const void *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE halves to_f16(floats values)
{
    return (halves)_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
}

INLINE words look_up(const int8_t table[16], words indices)
{
    return (words)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                                      (__m256i)indices);
}
