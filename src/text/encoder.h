/* All that turns text into tokens. Text is cut at the added tokens that match as written, normalised, cut at the other
 * added tokens, split into words, and merged. */
#pragma once

#include "text/added_tokens.h"
#include "text/merge_rules.h"

/* Immutable once built. */
struct encoder {
    struct added_tokens as_written, as_normalized;
    struct normalizer normalizer, metaspace;
    const struct pretokenizer *pretokenizer; /* NULL for SentencePiece */
    struct merge_rules rules;
};

/* Appends to `tokens`. */
ingot_status encoder_run(const struct encoder *encoder, struct passage text, struct token_list *tokens,
                         ingot_error *err);
