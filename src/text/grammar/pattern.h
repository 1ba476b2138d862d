/* ECMAScript's regular expressions, as programs for Thompson's machine. */
#pragma once

#include "base/span.h"
#include "ingot.h"

enum { MAX_INSTRUCTIONS = 1 << 15, MAX_RANGES = 1 << 15, LAST_CHARACTER = 0x10ffff };

struct character_range {
    uint32_t first, last;
};

enum operation {
    PASS,
    JUMP,       /* by `offset` */
    FORK,       /* both pass and jump */
    AT_START,   /* pass only there */
    AT_END,     /* likewise */
    ONE_OF,     /* read a character of the ranges */
    NOT_ONE_OF, /* or one of no range */
    MATCH,
};

struct instruction {
    uint8_t operation, part;
    int32_t offset; /* relative, so that a repetition is a copy */
    uint16_t first_range, n_ranges;
};

/* Each pattern is a part, and so is each lookahead. A text is in the program's language if the parts that match all of
 * it are exactly the wanted ones. Starts zeroed. */
struct program {
    uint32_t n_parts, n_instructions, n_ranges;
    uint32_t wanted_parts; /* a bit for each */
    uint32_t starts[32];
    struct instruction instructions[MAX_INSTRUCTIONS];
    struct character_range ranges[MAX_RANGES];
};

/* Keeps only the texts in which the pattern, which is UTF-8, is found. A failure's message is a clause: "it has...". */
ingot_status pattern_compile(struct program *program, struct span pattern, ingot_error *err);
