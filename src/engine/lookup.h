/* Guessing how a text goes on: as it did the last time that it ended the same way. */
#pragma once

#include "ingot.h"

enum { MATCH_GRADES = 6 };

struct lookup {
    uint32_t *followers;      /* by the hash of an n-gram, the position after its latest occurrence */
    uint32_t mask;            /* of a hash */
    uint32_t length;          /* of the text so far */
    uint32_t source;          /* the position whose token is the guess at the next; 0 for none */
    uint32_t matched;         /* how many tokens before `source` are those that the text ends in, up to a limit */
    float odds[MATCH_GRADES]; /* that a guess holds, by the length of its match */
};

/* Starts with the `length` tokens of a prompt, in a text that will have at most `capacity`. */
ingot_status lookup_init(struct lookup *lookup, const uint32_t *text, uint32_t length, uint32_t capacity,
                         ingot_error *err);
void lookup_free(struct lookup *lookup);

/* Takes in the next token of `text`, in constant time. The odds learn from it whether or not the guess was used. */
void lookup_advance(struct lookup *lookup, const uint32_t *text);

/* Writes `count` guesses past the end of `text`, or none, and returns how many. `odds[i]` is the chance that guess `i`
 * holds, and all before it. */
uint32_t lookup_guess(const struct lookup *lookup, uint32_t *text, uint32_t count, float *odds);
