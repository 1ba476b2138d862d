/* The vector unit. A register holds 32 fp32 numbers: the even or the odd columns of four rows of Dst.
 * All of this belongs after vector_claim has returned true. */
#pragma once

#include "tensix/kernels/units/dst.h"

/* V0 to V7 are free; the rest are constants. */
enum vector { V0, V1, V2, V3, V4, V5, V6, V7, V_ZERO = 9, V_ONE, V_EXP2_C1, V_EXP2_C2, V_EXP2_C3, V_EXP2_C4 };

void vector_start(void);

/* Takes Dst, and says whether this is the processor that drives the vector unit. */
static inline bool vector_claim(void)
{
    dst_claim(UNIT_VECTOR);
    return ON_MATH;
}

/* A quad is four rows of a tile, and fills four registers, its parts: even and odd columns of each half. */
enum { QUAD_PARTS = 4, ODD_COLUMNS = 2 };

ALWAYS_INLINE uint32_t quad_offset(uint32_t quad)
{
    return quad / 2 * DST_STRIP + quad % 2 * QUAD_ROWS;
}

ALWAYS_INLINE uint32_t part_offset(uint32_t part)
{
    return part / 2 * DST_HALF + part % 2 * ODD_COLUMNS;
}

/* The column that a part starts with. */
ALWAYS_INLINE uint32_t part_column(uint32_t part)
{
    return part / 2 * FACE_SIDE + part % 2;
}

/* The same, counting through all parts of all quads. */
ALWAYS_INLINE uint32_t vector_offset(uint32_t index)
{
    return quad_offset(index / QUAD_PARTS) + part_offset(index % QUAD_PARTS);
}

/* ---- Single instructions ---- */

ALWAYS_INLINE void v_instruction(enum opcode opcode, enum vector to, enum vector from, uint32_t immediate,
                                 uint32_t mode)
{
    push(opcode, (immediate & 0xFFF) << 12 | from << 8 | to << 4 | mode);
}

/* A multiply-add takes two cycles, and the hardware misses that some instructions read its result
 * (TensixCoprocessor/SFPMAD). Those start with this. */
ALWAYS_INLINE void v_await_multiply(void)
{
    push(SFPNOP, 0);
}

ALWAYS_INLINE void v_load(enum vector to, uint32_t dst)
{
    push(SFPLOAD, to << 20 | SFPLOAD_FP32 << 16 | dst);
}

/* From the 16-bit view of Dst. */
ALWAYS_INLINE void v_load_fp16(enum vector to, uint32_t dst)
{
    push(SFPLOAD, to << 20 | SFPLOAD_LIKE_B << 16 | dst);
}

ALWAYS_INLINE void v_store(uint32_t dst, enum vector from)
{
    push(SFPSTORE, from << 20 | SFPLOAD_FP32 << 16 | dst);
}

ALWAYS_INLINE void v_set_bits(enum vector to, uint32_t bits)
{
    push(SFPLOADI, to << 20 | SFPLOADI_BF16 << 16 | bits >> 16);
    if (!__builtin_constant_p(bits) || (bits & 0xFFFF))
        push(SFPLOADI, to << 20 | SFPLOADI_LOW_HALF << 16 | (bits & 0xFFFF));
}

/* The compiler folds the constant, so no floating point reaches the RISC-V cores. */
ALWAYS_INLINE void v_set(enum vector to, float constant)
{
    v_set_bits(to, bits_of_float(constant));
}

ALWAYS_INLINE void v_copy(enum vector to, enum vector from)
{
    v_instruction(SFPMOV, to, from, 0, 0);
}

ALWAYS_INLINE void v_multiply_add_mode(enum vector to, enum vector a, enum vector b, enum vector c, uint32_t mode)
{
    v_instruction(SFPMAD, to, c, a << 4 | b, mode);
}

/* to = a * b + c */
ALWAYS_INLINE void v_multiply_add(enum vector to, enum vector a, enum vector b, enum vector c)
{
    v_multiply_add_mode(to, a, b, c, 0);
}

/* to = c - a * b */
ALWAYS_INLINE void v_multiply_subtract(enum vector to, enum vector a, enum vector b, enum vector c)
{
    v_multiply_add_mode(to, a, b, c, SFPMAD_NEGATE_PRODUCT);
}

ALWAYS_INLINE void v_multiply(enum vector to, enum vector a, enum vector b)
{
    v_multiply_add(to, a, b, V_ZERO);
}

ALWAYS_INLINE void v_add(enum vector to, enum vector a, enum vector b)
{
    v_multiply_add(to, V_ONE, a, b);
}

ALWAYS_INLINE void v_subtract(enum vector to, enum vector a, enum vector b)
{
    v_multiply_subtract(to, V_ONE, b, a);
}

/* The constant must be exact in bfloat16. */
ALWAYS_INLINE void v_add_constant(enum vector x, float constant)
{
    push(SFPADDI, bits_of_float(constant) >> 16 << 8 | x << 4);
}

/* Afterwards `low` has the smaller and `high` the larger, lane by lane. */
ALWAYS_INLINE void v_order(enum vector low, enum vector high)
{
    v_await_multiply();
    v_instruction(SFPSWAP, low, high, 0, SFPSWAP_ORDER);
}

/* Moves each row's eight lanes on by one. */
ALWAYS_INLINE void v_rotate(enum vector to, enum vector from)
{
    v_await_multiply();
    v_instruction(SFPSHFT2, to, from, 0, SFPSHFT2_ROTATE_ROW);
}

/* Left, or right for a negative count. */
ALWAYS_INLINE void v_shift_bits(enum vector x, int32_t count)
{
    v_await_multiply();
    v_instruction(SFPSHFT, x, V0, (uint32_t)count, SFPSHFT_IMMEDIATE);
}

/* As integers: x += a, and x = a - x. */
ALWAYS_INLINE void v_add_bits(enum vector x, enum vector a)
{
    v_await_multiply();
    v_instruction(SFPIADD, x, a, 0, SFPIADD_KEEP_LANES);
}

ALWAYS_INLINE void v_subtract_bits_from(enum vector x, enum vector a)
{
    v_await_multiply();
    v_instruction(SFPIADD, x, a, 0, SFPIADD_KEEP_LANES | SFPIADD_SUBTRACT);
}

/* Sets x to a constant in the lanes where the integer `count` is at most `bound`. */
ALWAYS_INLINE void v_set_where_at_most(enum vector x, float constant, enum vector count, uint32_t bound,
                                       enum vector spare)
{
    v_instruction(SFPIADD, spare, count, -(bound + 1), SFPIADD_IMMEDIATE);
    v_set(x, constant);
    v_instruction(SFPENCC, V0, V0, 0, SFPENCC_RESTORE_LANES);
}

/* ---- Functions. Each works on V0 in place, and overwrites V1 and V2. ---- */

void v_exp2(void);       /* for x up to 127; exactly 0 from -127 down, and exactly 1 at 0 */
void v_reciprocal(void); /* 0 from 2^126 up */
void v_reciprocal_root(void);
void v_row_sum(void); /* over a row's eight lanes, into each of them */
void v_row_max(void);

/* Multiplies the quad at `dst` by V0, and overwrites V1. */
void v_scale_quad(uint32_t dst);

/* ---- Whole tiles. These claim Dst themselves. ---- */

void dst_clear(uint32_t dst, uint32_t strips);
void dst_scale(uint32_t dst, uint32_t quads, uint32_t factor_bits);
