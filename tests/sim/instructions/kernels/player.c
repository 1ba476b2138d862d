#include "../script.h"
#include "tensix/kernels/units/units.h"

static void play(struct command command)
{
    switch (command.verb) {
    case PLAY_TO_DST:
        unpack_to_dst(command.b, command.a, command.c);
        break;
    case PLAY_WEIGHTS:
        unpack_weights(command.a, (struct conversion){command.b, command.c, command.d});
        break;
    case PLAY_INPUTS:
        unpack_inputs(command.a, command.b, command.c);
        break;
    case PLAY_MULTIPLY:
        matrix_multiply(command.a, command.b, command.c);
        matrix_release_inputs();
        break;
    case PLAY_BROADCAST:
        unpack_rows(command.a, BROADCAST_ROWS, (struct conversion){.from = command.b, .to = command.c});
        matrix_broadcast(command.d, BROADCAST_ROWS);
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
