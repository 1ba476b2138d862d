/* The vector unit. A register holds 32 fp32 numbers: the even or the odd columns of four rows of Dst.
 * All of this belongs after vector_claim has returned true, or in a turn or a relay. */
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

ALWAYS_INLINE bool origin_if(bool goes_on, uint32_t row)
{
    if (goes_on)
        dst_origin(row);
    else
        dst_origin(0);
    return goes_on;
}

/* Runs its body with the origin at each quad in turn. */
#define FOR_EACH_QUAD(dst, quads)                                                                              \
    for (uint32_t quad = 0, quads_ = (quads), row_ = (dst), step_ = QUAD_ROWS; origin_if(quad < quads_, row_); \
         quad++, row_ += step_, step_ = DST_STRIP - step_)

#define FOR_EACH_PART(part) UNROLLED_FOR (uint32_t part = 0; (part) < QUAD_PARTS; (part)++)

/* A multiply-add takes two cycles, so a function of one register goes faster done on two by turns. Each way has three
 * registers: V0 to V2, and V3 to V5. */
#define FOR_EACH_WAY(way, ways) UNROLLED_FOR (uint32_t way = 0; (way) < 3 * (ways); (way) += 3)

/* ---- Single instructions ---- */

ALWAYS_INLINE void v_instruction(enum opcode opcode, enum vector to, enum vector from, uint32_t immediate,
                                 uint32_t mode)
{
    push(opcode,
         (immediate & SFP_IMMEDIATE_MASK) << SFP_IMMEDIATE_SHIFT | from << SFP_FROM_SHIFT | to << SFP_TO_SHIFT | mode);
}

/* Loads and stores have other fields. The operand is a row of Dst, or half of a constant. */
ALWAYS_INLINE void v_transfer(enum opcode opcode, enum vector x, uint32_t format, uint32_t operand)
{
    push(opcode, x << SFPLOAD_REGISTER_SHIFT | format << SFPLOAD_FORMAT_SHIFT | operand);
}

/* A multiply-add takes two cycles, and the hardware misses that some instructions read its result
 * (TensixCoprocessor/SFPMAD). This goes between the two: before an order, a rotation, or work on bits. */
ALWAYS_INLINE void v_await_multiply(void)
{
    push(SFPNOP, 0);
}

ALWAYS_INLINE void v_load(enum vector to, uint32_t dst)
{
    v_transfer(SFPLOAD, to, SFPLOAD_FP32, dst);
}

/* From the 16-bit view of Dst. */
ALWAYS_INLINE void v_load_fp16(enum vector to, uint32_t dst)
{
    v_transfer(SFPLOAD, to, SFPLOAD_LIKE_B, dst);
}

ALWAYS_INLINE void v_load_bf16(enum vector to, uint32_t dst)
{
    v_transfer(SFPLOAD, to, SFPLOAD_BF16, dst);
}

ALWAYS_INLINE void v_store(uint32_t dst, enum vector from)
{
    v_transfer(SFPSTORE, from, SFPLOAD_FP32, dst);
}

/* To and from four registers in a row. */
ALWAYS_INLINE void v_load_quad(enum vector first, uint32_t dst)
{
    FOR_EACH_PART (part)
        v_load(first + part, dst + part_offset(part));
}

ALWAYS_INLINE void v_store_quad(uint32_t dst, enum vector first)
{
    FOR_EACH_PART (part)
        v_store(dst + part_offset(part), first + part);
}

ALWAYS_INLINE void v_set_bits(enum vector to, uint32_t bits)
{
    v_transfer(SFPLOADI, to, SFPLOADI_BF16, bits >> 16);
    if (!__builtin_constant_p(bits) || bits & UINT16_MAX)
        v_transfer(SFPLOADI, to, SFPLOADI_LOW_HALF, bits & UINT16_MAX);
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
    v_instruction(SFPMAD, to, c, a << SFPMAD_A_SHIFT | b, mode);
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
    push(SFPADDI, bits_of_float(constant) >> 16 << SFPADDI_CONSTANT_SHIFT | x << SFP_TO_SHIFT);
}

/* Afterwards `low` has the smaller and `high` the larger, lane by lane. */
ALWAYS_INLINE void v_order(enum vector low, enum vector high)
{
    v_instruction(SFPSWAP, low, high, 0, SFPSWAP_ORDER);
}

/* Moves each row's eight lanes on by one. */
ALWAYS_INLINE void v_rotate(enum vector to, enum vector from)
{
    v_instruction(SFPSHFT2, to, from, 0, SFPSHFT2_ROTATE_ROW);
}

/* Left, or right for a negative count. */
ALWAYS_INLINE void v_shift_bits(enum vector x, int32_t count)
{
    v_instruction(SFPSHFT, x, V0, (uint32_t)count, SFPSHFT_IMMEDIATE);
}

/* As integers: x += a, and x = a - x. */
ALWAYS_INLINE void v_add_bits(enum vector x, enum vector a)
{
    v_instruction(SFPIADD, x, a, 0, SFPIADD_KEEP_LANES);
}

ALWAYS_INLINE void v_subtract_bits_from(enum vector x, enum vector a)
{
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

/* 2^(x + bias), for a sum of up to 127. It is exactly 0 from -127 down, and exact at whole numbers. */
ALWAYS_INLINE void v_exp2(uint32_t ways, float bias)
{
    enum { MANTISSA_BITS = 23 };
    const float rounder = 0x1.8p23F + bias; /* adding it leaves the nearest integer in the low bits */
    FOR_EACH_WAY (w, ways) {
        v_set(V1 + w, -127.0F - bias);
        v_order(V1 + w, V0 + w);
    }
    v_set(V1, rounder);
    FOR_EACH_WAY (w, ways)
        v_add(V2 + w, V0 + w, V1);
    FOR_EACH_WAY (w, ways) /* the last way first: the other may not overwrite the rounder before that */
        v_subtract(V1 + 3 * (ways - 1) - w, V2 + 3 * (ways - 1) - w, V1);
    FOR_EACH_WAY (w, ways)
        v_subtract(V0 + w, V0 + w, V1 + w);
    FOR_EACH_WAY (w, ways)
        v_multiply_add(V1 + w, V0 + w, V_EXP2_C4, V_EXP2_C3);
    FOR_EACH_WAY (w, ways)
        v_multiply_add(V1 + w, V1 + w, V0 + w, V_EXP2_C2);
    FOR_EACH_WAY (w, ways)
        v_multiply_add(V1 + w, V1 + w, V0 + w, V_EXP2_C1);
    FOR_EACH_WAY (w, ways)
        v_multiply_add(V0 + w, V1 + w, V0 + w, V_ONE);
    FOR_EACH_WAY (w, ways)
        v_shift_bits(V2 + w, MANTISSA_BITS);
    FOR_EACH_WAY (w, ways)
        v_add_bits(V0 + w, V2 + w);
}

/* 0 from 2^126 up. It starts from seven bits, which each of Newton's steps doubles. */
ALWAYS_INLINE void v_reciprocal(uint32_t ways, uint32_t steps)
{
    FOR_EACH_WAY (w, ways)
        v_instruction(SFPARECIP, V1 + w, V0 + w, 0, 0);
    UNROLLED_FOR (uint32_t step = 1; step <= steps; step++) {
        FOR_EACH_WAY (w, ways)
            v_multiply_subtract(V2 + w, V0 + w, V1 + w, V_ONE);
        FOR_EACH_WAY (w, ways)
            v_multiply_add((step == steps ? V0 : V1) + w, V1 + w, V2 + w, V1 + w);
    }
}

/* 1 / (1 + e^-x), where the ways' x are in registers of their own from `x` on. */
ALWAYS_INLINE void v_sigmoid(uint32_t ways, enum vector x)
{
    v_set(V2, -LOG2_E);
    FOR_EACH_WAY (w, ways)
        v_multiply(V0 + w, x + w / 3, V2);
    FOR_EACH_WAY (w, ways) {
        v_set(V1 + w, 126.0F);
        v_order(V0 + w, V1 + w);
    }
    v_exp2(ways, 0);
    FOR_EACH_WAY (w, ways)
        v_add(V0 + w, V0 + w, V_ONE);
    v_reciprocal(ways, 1);
}

void v_reciprocal_root(void);
void v_row_sum(void); /* over a row's eight lanes, into each of them */
void v_row_max(void);

/* Multiplies the quad at `dst` by V0, and overwrites V1 to V4. */
ALWAYS_INLINE void v_scale_quad(uint32_t dst)
{
    v_load_quad(V1, dst);
    FOR_EACH_PART (part)
        v_multiply(V1 + part, V1 + part, V0);
    v_store_quad(dst, V1);
}

/* ---- Whole tiles ---- */

void v_clear(uint32_t dst, uint32_t strips);

/* x = sigmoid(x), times either or both of x and y, which comes after it in Dst. */
enum sigmoid_factors { TIMES_X = 1, TIMES_Y = 2 };
void v_sigmoid_times(enum sigmoid_factors factors, uint32_t x, uint32_t y, uint32_t quads);

static inline void v_swiglu(uint32_t gate, uint32_t up, uint32_t quads)
{
    v_sigmoid_times(TIMES_X | TIMES_Y, gate, up, quads);
}

/* These claim Dst themselves. */
void dst_clear(uint32_t dst, uint32_t strips);
void dst_add(uint32_t sum, uint32_t addend, uint32_t quads);
