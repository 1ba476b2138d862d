/* A device whose logits are a function of the sequence so far, for testing what the engine makes of them. It keeps the
 * tokens in its cache, so a row that reads a stale or a foreign position gets the wrong logits. If its model
 * has state, each slot is a hash of the tokens so far, and a row that starts from the wrong one fails the test.
 *
 * It stands in for device_open and ingot_token_is_end: see scripted_test in CMakeLists.txt. */
#pragma once

#include "engine/session.h"

enum { SCRIPT_VOCABULARY = 300, SCRIPT_CONTEXT = 1000, SCRIPT_SEQUENCES = 3, SCRIPT_END = 0, SCRIPT_SLOTS = 128 };
enum { SCRIPT_TOKEN_BYTES = 16 }; /* of a cache that is pooled; any other takes no memory */

/* Fills the logits of the token after `tokens`. */
typedef void script(const uint32_t *tokens, size_t count, float *logits);

struct scripted {
    /* For the test to set before a session opens. */
    script *script;
    struct device_info info;
    double row_seconds;   /* a step takes one second, and this much for each row after its first */
    double strip_seconds; /* and this much more for each further `free_rows` rows that it starts */
    uint64_t state_bytes; /* of the model */
    bool pools_cache;
    uint32_t failing_step; /* counted from 1; it does all its writing first */

    /* What it has seen. */
    double seconds;
    uint32_t steps, last_top_k;
    uint32_t longest_draft; /* the most rows of one sequence in a step of which several wanted logits */
};

extern struct scripted scripted;

/* Forgets the last session, and sets the device up as a card: 8 rows nearly free, 32 exact, and top-k up to 64. */
void scripted_reset(script *logits_after);

double scripted_step_seconds(uint32_t rows);

/* A session of SCRIPT_SEQUENCES sequences. */
ingot_session *scripted_open(uint32_t context);

/* Logits that depend on every token so far, with many ties, and some that are NaN or minus infinity. */
script script_noise;

ingot_sampler *scripted_sampler(ingot_sampler_options options);

/* What the engine is held to: appends `count` tokens to the `length` in `tokens`, each drawn from a whole row. */
void script_continue(ingot_sampler *sampler, uint32_t *tokens, size_t length, size_t count);
