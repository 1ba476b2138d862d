/* Growing a list of tokens. */
#pragma once

#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"
#include "text/tokenizer.h"

static inline ingot_status token_list_reserve(struct token_list *tokens, size_t more, ingot_error *err)
{
    if (more <= tokens->capacity - tokens->count)
        return INGOT_OK;
    size_t capacity = MAX(2 * tokens->capacity, tokens->count + MAX(more, 64));
    uint32_t *ids = reallocarray(tokens->ids, capacity, sizeof *ids);
    if (!ids)
        return FAIL_NO_MEMORY(err);
    tokens->ids = ids;
    tokens->capacity = capacity;
    return INGOT_OK;
}

static inline ingot_status token_list_append(struct token_list *tokens, uint32_t token, ingot_error *err)
{
    TRY(token_list_reserve(tokens, 1, err));
    tokens->ids[tokens->count++] = token;
    return INGOT_OK;
}
