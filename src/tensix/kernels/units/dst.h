/* Dst, the 512 rows of 16 fp32 numbers that all four units work in. A tile stands there as it does in L1.
 *
 * One unit has Dst at a time. The three threads pass through the same claims in the same order, so each knows who
 * has it, and who must hand it on to whom. Every wait is for something earlier in that order, so none can deadlock. */
#pragma once

#include "tensix/kernels/units/instructions.h"

enum {
    DST_HALF = STRIP_ROWS, /* rows that half a strip takes */
    DST_STRIP = 2 * DST_HALF,
    DST_TILE = TILE_STRIPS * DST_STRIP,
    DST_ROWS = 8 * DST_TILE,
};

enum unit { UNIT_VECTOR, UNIT_MATRIX, UNIT_UNPACKER, UNIT_PACKER };

/* All units but the unpackers read this word, so only the thread that has Dst may write it. */
static inline uint32_t arithmetic_word(enum number_format packed_as)
{
    return ARITHMETIC_FP32_DST | FORMAT_FP16 << ARITHMETIC_B_FORMAT_SHIFT | packed_as << ARITHMETIC_PACK_FORMAT_SHIFT;
}

void dst_start(void);

/* What `unit` does next comes after all that was done to Dst before, and after all that was packed. */
void dst_claim(enum unit unit);
