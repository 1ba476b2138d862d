#include "text/grammar/grammar.h"

#include <stdlib.h>

#include "base/error.h"

static ingot_status outline_tokens(ingot_grammar *grammar, ingot_error *err)
{
    grammar->n_tokens = tokenizer_size(grammar->tokenizer);
    if (!(grammar->outlines = arena_alloc(&grammar->arena, grammar->n_tokens, sizeof *grammar->outlines)))
        return FAIL_NO_MEMORY(err);
    bool has_end = false;
    for (uint32_t token = 0; token < grammar->n_tokens; token++) {
        struct token_outline *outline = &grammar->outlines[token];
        struct span text;
        text.bytes = tokenizer_piece(grammar->tokenizer, token, &text.length);
        bool is_end = tokenizer_is_end(grammar->tokenizer, token);
        has_end |= is_end;
        if ((outline->is_unusual = is_end || text.length < 2))
            continue;
        outline->head = (uint16_t)((uint8_t)text.bytes[0] << 8 | (uint8_t)text.bytes[1]);
        outline->plain_length = text.length <= UINT8_MAX ? (uint8_t)quoted_plain_length(text) : 0;
    }
    return has_end ? INGOT_OK : FAIL(err, INGOT_UNSUPPORTED, "the model has no end token to follow a schema's value");
}

static bool copy_marker(struct arena *arena, const char *text, struct span *marker)
{
    const char *copy = arena_format(arena, "%s", text ? text : "");
    *marker = span_of(copy ? copy : "");
    return copy != NULL;
}

static ingot_status build(ingot_grammar *grammar, struct span schema, const ingot_grammar_options *options,
                          ingot_error *err)
{
    if (!copy_marker(&grammar->arena, options->reasoning_start, &grammar->reasoning_start) ||
        !copy_marker(&grammar->arena, options->reasoning_end, &grammar->reasoning_end))
        return FAIL_NO_MEMORY(err);
    if (grammar->reasoning_start.length > 0 && grammar->reasoning_end.length == 0)
        return FAIL(err, INGOT_BAD_ARGUMENT, "reasoning that can start needs an end too");
    TRY(rules_compile(&grammar->arena, schema, options->is_lenient, &grammar->rules, err));
    return outline_tokens(grammar, err);
}

ingot_status grammar_create(const struct tokenizer *tokenizer, struct span schema, const ingot_grammar_options *options,
                            ingot_grammar **grammar, ingot_error *err)
{
    if (!(*grammar = calloc(1, sizeof **grammar)))
        return FAIL_NO_MEMORY(err);
    (*grammar)->tokenizer = tokenizer;
    ingot_status status = build(*grammar, schema, options, err);
    if (status != INGOT_OK) {
        grammar_free(*grammar);
        *grammar = NULL;
    }
    return status;
}

void grammar_free(ingot_grammar *grammar)
{
    if (grammar)
        arena_free(&grammar->arena);
    free(grammar);
}
