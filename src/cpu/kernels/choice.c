#include "cpu/kernels/kernels.h"

const struct kernels *kernels_for(enum instruction_set set)
{
#ifdef __x86_64__
    if ((set == SET_AVX512 || set == SET_BEST) && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vnni"))
        return &avx512_kernels;
    /* F16C is older than AVX2, and every processor with these two has it. */
    if ((set == SET_AVX2 || set == SET_BEST) && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &avx2_kernels;
#endif
    return set == SET_PORTABLE || set == SET_BEST ? &portable_kernels : NULL;
}
