#include "tensix/kernels/units/vector.h"

enum { ROW_LANES = 8, MANTISSA_BITS = 23 };

ALWAYS_INLINE void define_constant(enum vector constant, float value)
{
    v_set(V0, value);
    v_instruction(SFPCONFIG, constant, V0, 0, 0);
}

void vector_start(void)
{
    if (!ON_MATH)
        return;
    v_instruction(SFPENCC, V0, V0, 3, SFPENCC_SET_BOTH); /* lanes can be masked, and none is */
    v_instruction(SFPCONFIG, (enum vector)SFPCONFIG_LANE_OPTIONS, V0, 0, SFPCONFIG_IMMEDIATE);
    /* With a constant term of 1, the best fit to 2^x on [-1/2, 1/2]: within 3e-6 of it. */
    define_constant(V_EXP2_C1, 0.69312418F);
    define_constant(V_EXP2_C2, 0.24024099F);
    define_constant(V_EXP2_C3, 0.055906467F);
    define_constant(V_EXP2_C4, 0.0095828557F);
    /* Dst powers up with garbage, and a row may be marked as cleared (TensixCoprocessor/Dst). */
    dst_clear(0, DST_ROWS / DST_STRIP);
}

void v_exp2(void)
{
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest integer in the low bits */
    v_set(V1, -127.0F);
    v_order(V1, V0);
    v_set(V1, rounder);
    v_add(V2, V0, V1);
    v_subtract(V1, V2, V1);
    v_subtract(V0, V0, V1);
    v_multiply_add(V1, V0, V_EXP2_C4, V_EXP2_C3);
    v_multiply_add(V1, V1, V0, V_EXP2_C2);
    v_multiply_add(V1, V1, V0, V_EXP2_C1);
    v_multiply_add(V0, V1, V0, V_ONE);
    v_shift_bits(V2, MANTISSA_BITS);
    v_add_bits(V0, V2);
}

void v_reciprocal(void)
{
    v_copy(V1, V0);
    v_instruction(SFPARECIP, V0, V1, 0, 0); /* seven bits, which each of Newton's steps doubles */
    for (uint32_t step = 0; step < 2; step++) {
        v_multiply_subtract(V2, V1, V0, V_ONE);
        v_multiply_add(V0, V0, V2, V0);
    }
}

void v_reciprocal_root(void)
{
    const uint32_t first_guess = 0x5F375A86; /* less half of x's bits, this is within 4% */
    v_set(V1, 0.5F);
    v_multiply(V1, V1, V0);
    v_shift_bits(V0, -1);
    v_set_bits(V2, first_guess);
    v_subtract_bits_from(V0, V2);
    for (uint32_t step = 0; step < 3; step++) {
        v_multiply(V2, V1, V0);
        v_multiply_subtract(V2, V2, V0, V_ONE);
        v_add_constant(V2, 0.5F);
        v_multiply(V0, V0, V2);
    }
}

void v_row_sum(void)
{
    v_copy(V1, V0);
    for (uint32_t lane = 1; lane < ROW_LANES; lane++) {
        v_rotate(V1, V1);
        v_add(V0, V0, V1);
    }
}

void v_row_max(void)
{
    for (uint32_t lane = 1; lane < ROW_LANES; lane++) {
        v_rotate(V1, V0);
        v_order(V1, V0);
    }
}

void v_scale_quad(uint32_t dst)
{
    for (uint32_t part = 0; part < QUAD_PARTS; part++) {
        v_load(V1, dst + part_offset(part));
        v_multiply(V1, V1, V0);
        v_store(dst + part_offset(part), V1);
    }
}

void dst_clear(uint32_t dst, uint32_t strips)
{
    if (!vector_claim())
        return;
    for (uint32_t strip = dst; strip < dst + strips * DST_STRIP; strip += DST_STRIP) {
        for (uint32_t at = 0; at < DST_STRIP; at += ODD_COLUMNS)
            v_store(strip + at, V_ZERO);
        push(NOP, 0); /* a constant instruction among the computed ones: see push */
    }
}

void dst_scale(uint32_t dst, uint32_t quads, uint32_t factor_bits)
{
    if (!vector_claim())
        return;
    v_set_bits(V0, factor_bits);
    for (uint32_t quad = 0; quad < quads; quad++)
        v_scale_quad(dst + quad_offset(quad));
}
