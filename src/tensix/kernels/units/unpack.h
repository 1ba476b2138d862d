/* The unpackers: from L1 into the matrix unit's two source registers, or straight into Dst.
 *
 * A new address stalls one, so it is given once for a block, whose parts are then named by row: 16 numbers. */
#pragma once

#include "tensix/kernels/units/dst.h"

/* How numbers are read, and what they become. */
struct conversion {
    _Alignas(uint32_t) uint8_t from;
    uint8_t to;      /* enum number_format */
    bool transposed; /* each face; weights only */
};

#define AS_STORED(format) ((struct conversion){.from = (format), .to = (format)})
#define FP32_TO(format) ((struct conversion){.from = FORMAT_FP32, .to = (format)})

enum { TILE_ROWS = TILE_VALUES / FACE_SIDE, SOURCE_ROWS = TILE_ROWS, UNPACK = UNPACR_LAST | UNPACR_USE_CONTEXT };

void unpack_start(void);

/* ---- Weights, into source A. Block floats are integers under INTEGER_EXPONENT. ---- */

void unpack_weights_as(struct conversion conversion);

ALWAYS_INLINE void unpack_weights_at(uint32_t address)
{
    if (ON_UNPACK)
        configure(CONFIG_A_ADDRESS, unit_address(address), IDLE_UNPACKER_A);
}

ALWAYS_INLINE void unpack_weight_rows(uint32_t first, uint32_t rows, uint32_t then)
{
    if (!ON_UNPACK)
        return;
    set_input_row(COUNTERS_UNPACKER_A, first);
    set_value_count(COUNTERS_UNPACKER_A, rows * FACE_SIDE);
    push(UNPACR, UNPACK | then);
}

ALWAYS_INLINE void unpack_weight_tile(uint32_t tile)
{
    unpack_weight_rows(tile * TILE_ROWS, TILE_ROWS, UNPACR_HAND_OVER);
}

/* Half a face of 4-bit weights, twice over. */
ALWAYS_INLINE void unpack_half_face_twice(uint32_t first)
{
    unpack_weight_rows(first, FACE_SIDE / 2, UNPACR_NEXT_OUTPUT_PLANE);
    unpack_weight_rows(first, FACE_SIDE / 2, UNPACR_HAND_OVER);
    if (ON_UNPACK)
        clear_counters(SETADCZW, COUNTERS_UNPACKER_A);
}

/* ---- Inputs, into source B, which holds 11 bits. They must have the weights' exponent range. Block floats start with
 * NESTED_EXPONENT_BYTES of exponents, one for each row. ---- */

/* Each way to read inputs keeps its three words of configuration in scalar registers. */
enum input_kind { FP32_AS_TF32, FP32_AS_FP16, STORED_FP16, STORED_BF16, STORED_BFP8 };

ALWAYS_INLINE uint32_t input_scalar(enum input_kind kind, uint32_t word)
{
    return FIRST_KEPT_SCALAR + 3 * kind + word;
}

ALWAYS_INLINE void unpack_inputs_at(uint32_t address, enum input_kind kind)
{
    if (!ON_UNPACK)
        return;
    set_scalar(0, unit_address(address));
    stall_until_idle(IDLE_SCALAR | IDLE_UNPACKER_B);
    write_config(CONFIG_B_TILE, input_scalar(kind, 0));
    write_config(CONFIG_B_OUTPUT, input_scalar(kind, 1));
    write_config(CONFIG_B_OUTPUT_STRIDES, input_scalar(kind, 2));
    write_config(CONFIG_B_ADDRESS, 0);
    await_config();
}

ALWAYS_INLINE void unpack_input_rows(uint32_t first, uint32_t rows)
{
    if (!ON_UNPACK)
        return;
    set_input_row(COUNTERS_UNPACKER_B, first);
    set_value_count(COUNTERS_UNPACKER_B, rows * FACE_SIDE);
    push(UNPACR, UNPACK | UNPACR_B | UNPACR_HAND_OVER);
}

/* Some rows from each of up to eight halves of strips, to where those halves would start. The rest is left stale. */
ALWAYS_INLINE void unpack_from_halves(uint32_t first, uint32_t rows, uint32_t halves)
{
    if (!ON_UNPACK)
        return;
    set_value_count(COUNTERS_UNPACKER_B, rows * FACE_SIDE);
    UNROLLED_FOR (uint32_t half = 0; half < 2 * TILE_STRIPS; half++) {
        if (half >= halves)
            break;
        set_input_row(COUNTERS_UNPACKER_B, first + half * DST_HALF);
        push(UNPACR, UNPACK | UNPACR_B | (half + 1 < halves ? UNPACR_NEXT_OUTPUT_PLANE : UNPACR_HAND_OVER));
    }
    clear_counters(SETADCZW, COUNTERS_UNPACKER_B);
}

/* Up to eight rows into every eighth row of source B, for matrix_broadcast. */
ALWAYS_INLINE void unpack_rows_apart(uint32_t first, uint32_t rows)
{
    if (!ON_UNPACK)
        return;
    set_input_row(COUNTERS_UNPACKER_B, first);
    set_value_count(COUNTERS_UNPACKER_B, FACE_SIDE);
    UNROLLED_FOR (uint32_t row = 1; row < STRIP_ROWS; row++)
        if (row < rows)
            push(UNPACR, UNPACK | UNPACR_B | UNPACR_NEXT_INPUT_ROW | UNPACR_NEXT_OUTPUT_PLANE);
    push(UNPACR, UNPACK | UNPACR_B | UNPACR_HAND_OVER);
    clear_counters(SETADCZW, COUNTERS_UNPACKER_B);
}

/* ---- fp32 strips into Dst, exactly ---- */

void unpack_to_dst(uint32_t dst, uint32_t address, uint32_t strips);
