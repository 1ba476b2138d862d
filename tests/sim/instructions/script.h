/* A script for the player, which drives the coprocessor through the resident program's own helpers. */
#pragma once

#include "tensix/protocol/l1_map.h"
#include "tensix/protocol/tile.h"

enum verb {
    PLAY_END,
    PLAY_TO_DST,    /* address, row of Dst, strips */
    PLAY_WEIGHTS,   /* address, from, to, transposed */
    PLAY_INPUTS,    /* address, strips, to */
    PLAY_MULTIPLY,  /* row of Dst, strips, phases */
    PLAY_BROADCAST, /* address, from, to, row of Dst */
    PLAY_VECTOR,    /* any instruction of the vector unit */
    PLAY_PACK,      /* address, row of Dst, strips, format */
};

struct command {
    uint32_t verb, a, b, c, d;
};

enum {
    BROADCAST_ROWS = 8,
    FINISHED = L1_MAILBOX,
    SCRIPT = L1_PLAN,
    MOST_COMMANDS = 12000,
    INPUTS = 0x60000,
    OUTPUTS = 0xE0000,
    DATA_BYTES = OUTPUTS - INPUTS,
};

_Static_assert(SCRIPT + MOST_COMMANDS * sizeof(struct command) <= INPUTS, "the script runs into the inputs");
