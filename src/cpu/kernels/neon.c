/* NEON with the dot products of Armv8.2: 32 registers of 4 lanes. */
#include <arm_neon.h>

enum { LANES = 4, FLOAT_ROWS = 5, FLOAT_VECTORS = 4, QUANT_ROWS = 3, QUANT_VECTORS = 4 };
enum { DOT_KEEPS_BIAS = 0, DOT_IN_HALVES = 0 };

#include "cpu/kernels/body/table.h"

INLINE floats multiply_add(floats a, floats b, floats sum)
{
    return vfmaq_f32(sum, a, b);
}

INLINE floats larger(floats a, floats b)
{
    return vmaxq_f32(a, b);
}

INLINE floats load_f16(const void *from)
{
    return vcvt_f32_f16((float16x4_t)(*(const halves *)from));
}

INLINE halves to_f16(floats values)
{
    return (halves)vcvt_f16_f32(values);
}

/* Both factors are signed. One load of codes serves four words, since the instruction picks a lane. */
INLINE ints dot(enum levels levels, ints sum, words weights, const int8_t *codes, int word)
{
    int8x16_t unbiased = (int8x16_t)(weights ^ (levels == LEVELS_WHOLE) * Q8_0_BIAS * plane_mask(1));
    int8x16_t four = vld1q_s8(codes + word / LANES * sizeof four);
    switch (word % LANES) {
    case 0:
        return vdotq_laneq_s32(sum, unbiased, four, 0);
    case 1:
        return vdotq_laneq_s32(sum, unbiased, four, 1);
    case 2:
        return vdotq_laneq_s32(sum, unbiased, four, 2);
    default:
        return vdotq_laneq_s32(sum, unbiased, four, 3);
    }
}

INLINE words look_up(const int8_t table[16], words indices)
{
    return (words)vqtbl1q_s8(vld1q_s8(table), (uint8x16_t)indices);
}

const struct kernels neon_kernels = KERNEL_TABLE("NEON with dot products", multiply, TAKES_BLOCKS);
