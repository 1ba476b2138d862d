/* What this folder's tests share, beside the files that they write. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/numeric.h"
#include "testing.h"
#include "text/tokenizer.h"

static inline uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525U + 1013904223U;
    return *seed >> 8;
}

/* `expected` is ids separated by spaces. Frees the list. */
static inline void assert_ids(struct token_list tokens, const char *expected)
{
    char actual[4096] = "";
    for (size_t i = 0; i < tokens.count; i++)
        snprintf(actual + strlen(actual), sizeof actual - strlen(actual), "%s%u", i ? " " : "", tokens.ids[i]);
    free(tokens.ids);
    assert_string_equal(actual, expected);
}

static inline struct token_list encoded(const struct tokenizer *tokenizer, const char *text, unsigned flags)
{
    ingot_error err;
    struct token_list tokens = {0};
    assert_ok(tokenizer_encode(tokenizer, text, strlen(text), flags, &tokens, &err));
    return tokens;
}
