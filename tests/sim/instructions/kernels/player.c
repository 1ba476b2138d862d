#include "../script.h"
#include "tensix/kernels/units/units.h"

/* The helpers that only math may call. */
static void multiply(struct command command)
{
    dst_origin(command.verb == PLAY_FACE ? 0 : command.a);
    if (command.verb == PLAY_FACE)
        matrix_multiply_all_by_face(command.a);
    else if (command.verb == PLAY_COPY)
        matrix_copy_tile(command.b);
    else if (command.b == 2)
        matrix_multiply_tile(2);
    else
        matrix_multiply_tile(4);
    dst_origin(0);
}

static enum input_kind input_kind_of(enum number_format from, enum number_format to)
{
    if (from == FORMAT_FP32)
        return to == FORMAT_TF32 ? FP32_AS_TF32 : FP32_AS_FP16;
    return from == FORMAT_FP16 ? STORED_FP16 : from == FORMAT_BF16 ? STORED_BF16 : STORED_BFP8;
}

static void play(struct command command)
{
    switch (command.verb) {
    case PLAY_TO_DST:
        unpack_to_dst(command.b, command.a, command.c);
        break;
    case PLAY_WEIGHTS_AT:
        unpack_weights_as((struct conversion){command.b, command.c, command.d});
        unpack_weights_at(command.a);
        break;
    case PLAY_WEIGHT_ROWS:
        unpack_weight_rows(command.a, command.b, UNPACR_HAND_OVER);
        break;
    case PLAY_HALF_FACE:
        unpack_half_face_twice(command.a);
        break;
    case PLAY_INPUTS_AT:
        unpack_inputs_at(command.a, input_kind_of(command.b, command.c));
        break;
    case PLAY_INPUT_ROWS:
        unpack_input_rows(command.a, command.b);
        break;
    case PLAY_STRIPS:
        matrix_claim(PATTERN_STRIPS);
        matrix_multiply_strips(command.a, command.b);
        break;
    case PLAY_TILE:
    case PLAY_FACE:
    case PLAY_COPY:
        matrix_claim(command.verb == PLAY_COPY ? PATTERN_COPY : PATTERN_TILES);
        if (ON_MATH)
            multiply(command);
        break;
    case PLAY_RECORD:
        matrix_record_block(command.a);
        break;
    case PLAY_BLOCK:
        matrix_claim(PATTERN_BLOCKS);
        matrix_multiply_block(command.a, command.b);
        break;
    case PLAY_RELEASE:
        if (ON_MATH)
            matrix_release_inputs();
        break;
    case PLAY_BROADCAST:
        matrix_claim(PATTERN_TILES);
        unpack_rows_apart(command.a, command.b);
        if (ON_MATH)
            matrix_broadcast(command.c, command.b, DST_STRIP);
        break;
    case PLAY_ORIGIN:
        if (ON_MATH)
            dst_origin(command.a);
        break;
    case PLAY_PACK_HALVES:
        pack_by_halves(command.a, command.b, command.c, command.d);
        break;
    case PLAY_VECTOR:
        if (vector_claim()) {
            push(command.a >> OPCODE_SHIFT, command.a);
            push(SFPNOP, 0);
        }
        break;
    default:
        pack(command.a, command.b, command.c, command.d);
    }
}

void kernel_main(void)
{
    if (PROCESSOR != PROCESSOR_MOVER) {
        units_start();
        for (const struct command *command = (const struct command *)SCRIPT; command->verb != PLAY_END; command++)
            play(*command);
        drain();
    }
    if (ON_PACK)
        WORD_AT(FINISHED) = 1;
    for (;;)
        continue;
}
