/* What is behind the public handle of an answer. */
#pragma once

#include "engine/lookup.h"
#include "engine/session.h"

struct ingot_answer {
    ingot_sequence *sequence;
    ingot_answer_options options;
    ingot_answer_info info;
    struct lookup lookup;  /* unless drafts are off */
    uint64_t picks_before; /* its sampler's */
    uint32_t n_prompt;
    uint32_t fed, taken, length, limit; /* places in `text`: how far the sequence, the caller and the draws have got */
    uint32_t text[];                    /* [limit]: the prompt, the tokens drawn, and a draft */
};

/* Whether it has no token to give until the model runs. */
bool answer_is_waiting(const ingot_answer *answer);

/* Whether it has a prompt to read, or all its text again, and not just its last token. */
static inline bool answer_is_reading(const ingot_answer *answer)
{
    return answer->length == answer->n_prompt || answer->length - answer->fed > 1;
}

/* Skips as much of its reading as other sequences hold. */
void answer_reuse(ingot_answer *answer);

/* Writes a draft past the end of the text, if one pays, and returns its length. */
uint32_t answer_write_draft(ingot_answer *answer);

/* After its feed has run. */
void answer_take_in(ingot_answer *answer, const ingot_feed *feed, const ingot_draw *draw);
