/* How numbers lie in L1.
 *
 * A face is 16 columns wide, like the matrix unit's registers. A weight or cache tile is 32 x 32, as four faces of
 * 16 rows. An activation tile is 32 columns of fp32, as strips of 8 rows, each a left and a right half: a step with
 * few rows then moves and multiplies only the strips that hold them. */
#pragma once

#include "base/numeric.h"

enum {
    TILE_SIDE = 32,
    TILE_VALUES = TILE_SIDE * TILE_SIDE,
    FACE_SIDE = 16,
    FACE_VALUES = FACE_SIDE * FACE_SIDE,

    STRIP_ROWS = 8,
    TILE_STRIPS = TILE_SIDE / STRIP_ROWS,
    WIDE_STRIPS = 2 * TILE_STRIPS, /* the most in a tile of a wide step */
    QUAD_ROWS = 4,                 /* the vector unit takes four rows at a time */

    HALF_ROW_BYTES = FACE_SIDE * 4,
    HALF_STRIP_BYTES = STRIP_ROWS * HALF_ROW_BYTES,
    STRIP_BYTES = 2 * HALF_STRIP_BYTES,
    TILE_BYTES = TILE_STRIPS * STRIP_BYTES,
    TILE_ROW_BYTES = 2 * HALF_ROW_BYTES, /* 32 fp32 values side by side */
};

#define LOG2_E 1.44269504F

static inline uint32_t bits_of_power_of_two(int32_t exponent)
{
    return (uint32_t)(127 + exponent) << 23;
}

/* A value that only matmuls read is kept as they want it. */
enum form {
    FORM_PLAIN,
    FORM_SHRUNK,  /* times 2^SHRINK_LOG2, for the streamed matmul: see weights.h */
    FORM_ROUNDED, /* bfloat16 that rounds to 7 bits, all left halves before all right, for the blocked matmul */
};

enum { SHRINK_LOG2 = -64 };

/* What `bytes` of fp32 come to. */
static inline uint32_t bytes_in_form(uint32_t form, uint32_t bytes)
{
    return form == FORM_ROUNDED ? bytes / 2 : bytes;
}

/* Where the left (0) or right (1) half of a row starts in an activation tile. */
static inline uint32_t half_row_offset(uint32_t row, uint32_t half)
{
    return row / STRIP_ROWS * STRIP_BYTES + half * HALF_STRIP_BYTES + row % STRIP_ROWS * HALF_ROW_BYTES;
}

static inline uint32_t half_row_offset_in_form(uint32_t form, uint32_t strips, uint32_t row, uint32_t half)
{
    return form == FORM_ROUNDED ? (half * strips * STRIP_ROWS + row) * (HALF_ROW_BYTES / 2)
                                : half_row_offset(row, half);
}
