/* The JSON schema that `run` holds its answers to. */
#pragma once

#include "input.h"
#include "options.h"

/* From the command line; empty if it has none. */
ingot_status schema_read(const struct options *options, struct text *schema, ingot_error *err);

/* For the answer to this prompt, which may reason first if the model does. */
ingot_status schema_open_grammar(const struct text *schema, const ingot_tokenizer *tokenizer,
                                 const ingot_tokens *prompt, ingot_grammar **grammar, ingot_error *err);
