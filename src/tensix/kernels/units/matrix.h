/* The matrix unit. It takes what the unpackers put into its source registers, in the order they did. */
#pragma once

#include "tensix/kernels/units/dst.h"

/* The multipliers are narrow, so a product is summed over phases (WormholeB0 SrcASrcB): two for the bits of the
 * inputs, times two for those of the weights unless they have five bits or fewer. */
enum phases { PHASES_NARROW_WEIGHTS = 2, PHASES_ALL = 4 };

void matrix_start(void);

/* Dst strips += inputs x weights. Uses up the weights; the inputs stay until they are released. */
void matrix_multiply(uint32_t dst, uint32_t strips, enum phases phases);
void matrix_release_inputs(void);

/* Copies each row from unpack_rows to eight rows of Dst, and uses them up. fp16 rows go to the 16-bit view of Dst. */
void matrix_broadcast(uint32_t dst, uint32_t rows);

/* In the 16-bit view, the first of the rows that share their storage with those from `dst`, a multiple of 8. */
static inline uint32_t dst_16_bit_view(uint32_t dst)
{
    return 2 * dst;
}
