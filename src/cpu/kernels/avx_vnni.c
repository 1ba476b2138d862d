/* AVX2 with the dot products of VNNI, as in desktop processors without AVX-512. */
enum { DOT_KEEPS_BIAS = 1, DOT_IN_HALVES = 0 };

#include "cpu/kernels/avx2.h"

INLINE ints dot(enum levels levels, ints sum, words weights, const int8_t *codes, int word)
{
    (void)levels;
    return (ints)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)weights, (__m256i)splat_word(codes, word));
}

const struct kernels avx_vnni_kernels = KERNEL_TABLE("AVX-VNNI", multiply, TAKES_BLOCKS);
