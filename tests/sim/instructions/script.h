/* A script for the player, which drives the coprocessor through the resident program's own helpers. */
#pragma once

#include "tensix/protocol/l1_map.h"
#include "tensix/protocol/tile.h"

enum verb {
    PLAY_END,
    PLAY_TO_DST,      /* address, row of Dst, strips */
    PLAY_WEIGHTS_AT,  /* address, from, to, transposed */
    PLAY_WEIGHT_ROWS, /* first, rows */
    PLAY_HALF_FACE,   /* first row */
    PLAY_INPUTS_AT,   /* address, from, to */
    PLAY_INPUT_ROWS,  /* first, rows */
    PLAY_STRIPS,      /* row of Dst, strips */
    PLAY_TILE,        /* row of Dst, phases */
    PLAY_FACE,        /* row of Dst */
    PLAY_RECORD,      /* strips */
    PLAY_BLOCK,       /* strips, is last */
    PLAY_COPY,        /* row of Dst, has narrow weights */
    PLAY_RELEASE,
    PLAY_BROADCAST,   /* first, rows, row of Dst */
    PLAY_ORIGIN,      /* row of Dst */
    PLAY_VECTOR,      /* any instruction of the vector unit */
    PLAY_PACK,        /* address, row of Dst, strips, format */
    PLAY_PACK_HALVES, /* address, row of Dst, strips, format */
};

struct command {
    uint32_t verb, a, b, c, d;
};

enum {
    FINISHED = L1_MAILBOX,
    SCRIPT = L1_PLAN,
    MOST_COMMANDS = 12000,
    INPUTS = 0x60000,
    OUTPUTS = 0xE0000,
    DATA_BYTES = OUTPUTS - INPUTS,
};

_Static_assert(SCRIPT + MOST_COMMANDS * sizeof(struct command) <= INPUTS, "the script runs into the inputs");
