#include "tensix/kernels/units/vector.h"

enum { ROW_LANES = 8 };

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

/* V1 = V0, turned on by `lanes`. */
ALWAYS_INLINE void rotate_by(uint32_t lanes)
{
    v_await_multiply();
    UNROLLED_FOR (uint32_t lane = 0; lane < lanes; lane++)
        v_rotate(V1, lane == 0 ? V0 : V1);
}

void v_row_sum(void)
{
    UNROLLED_FOR (uint32_t lanes = 1; lanes < ROW_LANES; lanes *= 2) {
        rotate_by(lanes);
        v_add(V0, V0, V1);
    }
}

void v_row_max(void)
{
    UNROLLED_FOR (uint32_t lanes = 1; lanes < ROW_LANES; lanes *= 2) {
        rotate_by(lanes);
        v_order(V1, V0);
    }
}

void v_clear(uint32_t dst, uint32_t strips)
{
    for (uint32_t strip = dst; strip < dst + strips * DST_STRIP; strip += DST_STRIP) {
        dst_origin(strip);
        UNROLLED_FOR (uint32_t at = 0; at < DST_STRIP; at += ODD_COLUMNS)
            v_store(at, V_ZERO);
    }
    dst_origin(0);
}

void dst_clear(uint32_t dst, uint32_t strips)
{
    if (vector_claim())
        v_clear(dst, strips);
}

void dst_add(uint32_t sum, uint32_t addend, uint32_t quads)
{
    if (!vector_claim())
        return;
    FOR_EACH_QUAD (sum, quads) {
        v_load_quad(V0, 0);
        v_load_quad(V4, addend - sum);
        FOR_EACH_PART (part)
            v_add(V0 + part, V0 + part, V4 + part);
        v_store_quad(0, V0);
    }
}

/* For the even and the odd columns of half a quad. */
ALWAYS_INLINE void sigmoid_half(uint32_t half, uint32_t to_y, enum sigmoid_factors factors)
{
    v_load(V6, half);
    v_load(V7, half + ODD_COLUMNS);
    v_sigmoid(2, V6);
    if (factors & TIMES_X) {
        v_multiply(V0, V0, V6);
        v_multiply(V3, V3, V7);
    }
    if (factors & TIMES_Y) {
        v_load(V1, to_y + half);
        v_load(V4, to_y + half + ODD_COLUMNS);
        FOR_EACH_WAY (w, 2)
            v_multiply(V0 + w, V0 + w, V1 + w);
    }
    v_store(half, V0);
    v_store(half + ODD_COLUMNS, V3);
}

void v_sigmoid_times(enum sigmoid_factors factors, uint32_t x, uint32_t y, uint32_t quads)
{
    FOR_EACH_QUAD (x, quads) {
        sigmoid_half(0, y - x, factors);
        sigmoid_half(DST_HALF, y - x, factors);
    }
}
