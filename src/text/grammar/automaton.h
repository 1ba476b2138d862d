/* The texts that match several patterns at once, as a deterministic automaton over characters. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "ingot.h"

enum { DEAD_STATE, FIRST_STATE };

struct automaton {
    uint32_t *class_starts; /* [n_classes + 1]: a class is a run of characters that no pattern tells apart */
    uint16_t *next;         /* [n_states][n_classes] */
    uint32_t *distances;    /* [n_states]: the fewest characters that complete a match; UINT32_MAX if none do */
    uint32_t n_classes, n_states;
    uint8_t ascii_classes[128];
};

/* `patterns` is an array of strings. Characters that JSON can write only as \u are in no text. Adds its effort to
 * `*steps`. The message of INGOT_UNSUPPORTED is a clause: "it has...". */
ingot_status automaton_build(struct arena *arena, const json_t *patterns, struct automaton *automaton, size_t *steps,
                             ingot_error *err);

/* The state after some character from `first` to `last`, such that `room` more can complete a match; or DEAD_STATE. */
uint32_t automaton_next(const struct automaton *automaton, uint32_t state, uint32_t first, uint32_t last,
                        uint32_t room);
