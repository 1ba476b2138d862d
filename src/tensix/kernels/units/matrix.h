/* The matrix unit. It takes what the unpackers put into its source registers, in the order they did.
 *
 * Its multipliers are narrow, so a product is summed over phases (WormholeB0 SrcASrcB): the weights' first five bits or
 * their next five, times the inputs' first seven or their last four. */
#pragma once

#include "tensix/kernels/units/dst.h"

/* Each way of multiplying steps through the source registers in its own way. */
enum pattern { PATTERN_STRIPS = 1, PATTERN_TILES, PATTERN_ASTRIDE, PATTERN_BLOCKS, PATTERN_COPY };

/* Their address modes. */
enum { STRIPS_OUTPUTS = 1, STRIPS_INPUTS, STRIPS_STRIP, STRIPS_PHASE, WHOLE_STRIP, WHOLE_INPUTS };
enum { TILES_OUTPUTS = 1, TILES_PHASE, TILES_TWO_PHASES, TILES_INPUTS, FACE_TILE, FACE_PHASE, FACE_INPUTS };
enum { ASTRIDE_OUTPUTS = 1, ASTRIDE_PHASE, ASTRIDE_ON, ASTRIDE_BACK, ASTRIDE_END };
enum { BLOCKS_OUTPUTS = 1, BLOCKS_STRIP, BLOCKS_PHASE, BLOCKS_TILE };
enum { COPY_ROWS = 1, COPY_FACE, COPY_PHASE };

/* Eight rows of Dst += eight rows of inputs x a face of weights. */
ALWAYS_INLINE void multiply_face(uint32_t dst, uint32_t then)
{
    push(MVMUL, then << MATRIX_MODE_SHIFT | dst);
}

void matrix_start(void);

/* Takes Dst, for the functions of one pattern. Each uses up its weights; inputs stay until they are released. */
void matrix_claim(enum pattern pattern);

ALWAYS_INLINE void matrix_release_inputs(void)
{
    push(SETRWC, SETRWC_RELEASE_B | SETRWC_ALL_COUNTERS);
}

/* PATTERN_STRIPS. Dst strips += input strips x a tile of weights, in all phases. */
void matrix_multiply_strips(uint32_t dst, uint32_t strips);

/* PATTERN_TILES, where the inputs are one strip each of four tiles. The strip of Dst at the origin += the next of them
 * x a tile of weights, which need two phases if they have no more than five bits. */
ALWAYS_INLINE void matrix_multiply_tile(uint32_t phases)
{
    UNROLLED_FOR (uint32_t step = 1; step <= 2 * phases; step++) {
        multiply_face(0, TILES_OUTPUTS);
        multiply_face(DST_HALF, step % phases == 0 ? TILES_INPUTS : phases == 2 ? TILES_TWO_PHASES : TILES_PHASE);
    }
    push(SETRWC, SETRWC_RELEASE_A);
}

/* PATTERN_ASTRIDE: the same sums, in all phases, from weights that are the second half of one tile and the first of the
 * next, or either alone. Each half goes to its own tile's strip from `dst`, so that neither waits for its last sum. */
ALWAYS_INLINE void matrix_multiply_astride(uint32_t dst, uint32_t halves)
{
    UNROLLED_FOR (uint32_t phase = 1; phase <= 4; phase++) {
        UNROLLED_FOR (uint32_t half = 0; half < halves; half++) {
            multiply_face(dst + half * DST_STRIP, ASTRIDE_OUTPUTS);
            multiply_face(dst + half * DST_STRIP + DST_HALF, half + 1 < halves ? ASTRIDE_ON
                                                             : phase == 4      ? ASTRIDE_END
                                                             : halves == 2     ? ASTRIDE_BACK
                                                                               : ASTRIDE_PHASE);
        }
    }
    push(SETRWC, SETRWC_RELEASE_A);
}

/* PATTERN_TILES. The left half of each of four strips += one of the inputs x a face that stands for a whole tile. */
ALWAYS_INLINE void matrix_multiply_all_by_face(uint32_t dst)
{
    UNROLLED_FOR (uint32_t step = 0; step < 4; step++)
        UNROLLED_FOR (uint32_t tile = 0; tile < TILE_STRIPS; tile++)
            multiply_face(dst + tile * DST_STRIP, tile + 1 < TILE_STRIPS ? FACE_TILE
                                                  : step % 2             ? FACE_INPUTS
                                                                         : FACE_PHASE);
    push(SETRWC, SETRWC_RELEASE_A | SETRWC_ALL_COUNTERS);
}

/* PATTERN_BLOCKS, where the inputs are one half of up to eight strips, and count for seven bits. The next wide tile of
 * Dst, from the origin, += the inputs x half a tile of weights. The last releases the inputs. */
void matrix_record_block(uint32_t strips);

ALWAYS_INLINE void matrix_multiply_block(uint32_t strips, bool is_last)
{
    if (!ON_MATH)
        return;
    push(REPLAY, 4 * strips << REPLAY_COUNT_SHIFT);
    if (is_last)
        push(SETRWC, SETRWC_RELEASE_A | SETRWC_RELEASE_B | SETRWC_ALL_COUNTERS);
    else
        push(SETRWC, SETRWC_RELEASE_A | SETRWC_ALL_BUT_DST);
}

/* PATTERN_COPY, which is always the unpack processor's, and where the inputs are an identity and then a row of zeros.
 * The tile of Dst at the origin = a tile of weights, face by face. */
ALWAYS_INLINE void matrix_copy_tile(bool has_narrow_weights)
{
    UNROLLED_FOR (uint32_t row = 0; row < DST_TILE; row += DST_HALF)
        push(MOVB2D, MOVB2D_ROW_TO_EIGHT | FACE_SIDE << MOVB2D_SOURCE_SHIFT | row);
    for (uint32_t phase = has_narrow_weights; phase < 2; phase++) {
        UNROLLED_FOR (uint32_t face = 0; face < DST_TILE; face += FACE_SIDE) {
            multiply_face(face, COPY_ROWS);
            multiply_face(face + DST_HALF, face + FACE_SIDE < DST_TILE ? COPY_FACE : COPY_PHASE);
        }
    }
    push(SETRWC, SETRWC_RELEASE_A | SETRWC_ALL_COUNTERS);
}

/* In any pattern: copies the first row of the inputs' nth eight to eight rows of Dst. 16-bit numbers go to the 16-bit
 * view of Dst. */
ALWAYS_INLINE void matrix_broadcast_row(uint32_t dst, uint32_t nth)
{
    push(MOVB2D, MOVB2D_ROW_TO_EIGHT | nth * STRIP_ROWS << MOVB2D_SOURCE_SHIFT | dst);
}

/* The same for each row from unpack_rows_apart, which it uses up. Each pair starts `pair_stride` after the last. */
ALWAYS_INLINE void matrix_broadcast(uint32_t dst, uint32_t rows, uint32_t pair_stride)
{
    UNROLLED_FOR (uint32_t row = 0; row < STRIP_ROWS; row++)
        if (row < rows)
            matrix_broadcast_row(dst + row / 2 * pair_stride + row % 2 * STRIP_ROWS, row);
    matrix_release_inputs();
}
