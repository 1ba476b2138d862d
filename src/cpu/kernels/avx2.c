/* AVX2, whose products of bytes come in pairs that saturate at 16 bits. */
enum { DOT_KEEPS_BIAS = 0, DOT_IN_HALVES = 1 };
#define ADD_HALVES(sums) (ints) _mm256_madd_epi16((__m256i)(sums), _mm256_set1_epi16(1))

#include "cpu/kernels/avx2.h"

INLINE ints dot(enum levels levels, ints sum, words weights, const int8_t *codes, int word)
{
    __m256i magnitudes = (__m256i)weights, inputs = (__m256i)splat_word(codes, word);
    if (levels == LEVELS_WHOLE) { /* too large with their bias, so it comes off and each hands its sign to the code */
        __m256i unbiased = _mm256_sub_epi8(magnitudes, _mm256_set1_epi8((char)Q8_0_BIAS));
        magnitudes = _mm256_abs_epi8(unbiased);
        inputs = _mm256_sign_epi8(inputs, unbiased);
    }
    __m256i pairs = _mm256_maddubs_epi16(magnitudes, inputs);
    __m256i total = levels == LEVELS_TINY ? _mm256_add_epi16((__m256i)sum, pairs) : (__m256i)(sum + ADD_HALVES(pairs));
    __asm__("" : "+x"(total)); /* or GCC puts the additions off, and spills every product */
    return (ints)total;
}

const struct kernels avx2_kernels = KERNEL_TABLE("AVX2", multiply, TAKES_BLOCKS);
