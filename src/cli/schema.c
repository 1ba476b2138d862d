#include "schema.h"

#include <ctype.h>
#include <string.h>

#include "failure.h"

#define REASONING_START "<think>"
#define REASONING_END "</think>"

ingot_status schema_read(const struct options *options, struct text *schema, ingot_error *err)
{
    if (!options->json_schema && !options->json_schema_file)
        return INGOT_OK;
    if (options->json_schema && options->json_schema_file)
        return FAIL(err, INGOT_BAD_ARGUMENT, "give the schema with -j or with -jf, not both");
    if (options->ignore_eos)
        return FAIL(err, INGOT_BAD_ARGUMENT, "--ignore-eos cannot go on past the value of a schema");
    TRY(text_given(options->json_schema, options->json_schema_file, "the schema", schema, err));
    return schema->length > 0 ? INGOT_OK : FAIL(err, INGOT_BAD_FILE, "the schema is empty");
}

/* But for white space. */
static bool ends_with(const ingot_tokenizer *tokenizer, const ingot_tokens *prompt, const char *tag)
{
    size_t left = strlen(tag);
    for (size_t i = prompt->count; i-- > 0 && left > 0;) {
        size_t length;
        bool is_control;
        const char *text = ingot_token_text(tokenizer, prompt->ids[i], &length, &is_control);
        while (length-- > 0 && left > 0)
            if (!isspace((unsigned char)text[length]) && text[length] != tag[--left])
                return false;
    }
    return left == 0;
}

ingot_status schema_open_grammar(const struct text *schema, const ingot_tokenizer *tokenizer,
                                 const ingot_tokens *prompt, ingot_grammar **grammar, ingot_error *err)
{
    ingot_tokens end = {0};
    ingot_status status = ingot_encode(tokenizer, REASONING_END, strlen(REASONING_END), INGOT_PARSE_SPECIAL, &end, err);
    bool may_reason = end.count == 1 && !ends_with(tokenizer, prompt, REASONING_END);
    ingot_tokens_free(&end);
    TRY(status);
    bool is_reasoning = ends_with(tokenizer, prompt, REASONING_START);
    ingot_grammar_options options = {.reasoning_end = may_reason || is_reasoning ? REASONING_END : NULL,
                                     .reasoning_start = may_reason && !is_reasoning ? REASONING_START : NULL};
    return ingot_grammar_open(tokenizer, schema->bytes, schema->length, &options, grammar, err);
}
