/* A schema's rules, and what a matcher needs to know of the tokens. */
#pragma once

#include "text/grammar/rules.h"
#include "text/tokenizer.h"

/* Enough to decide on most tokens without reading them. */
struct token_outline {
    uint16_t head;        /* its first byte above its second */
    uint8_t plain_length; /* see quoted_plain_length; 0 also for a very long one */
    bool is_unusual;      /* a control or end token, or one of fewer than two bytes: it has no head */
};

struct ingot_grammar {
    struct arena arena;
    struct rules rules;
    const struct tokenizer *tokenizer;
    struct token_outline *outlines;
    uint32_t n_tokens;
    struct span reasoning_start, reasoning_end; /* empty for none */
};

ingot_status grammar_create(const struct tokenizer *tokenizer, struct span schema, const ingot_grammar_options *options,
                            ingot_grammar **grammar, ingot_error *err);
void grammar_free(ingot_grammar *grammar);
