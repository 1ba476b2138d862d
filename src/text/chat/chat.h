/* A conversation as the tokens of a prompt. */
#pragma once

#include "text/tokenizer.h"

struct chat_message {
    const char *role; /* "system", "user" or "assistant" */
    const char *content;
    size_t length;
};

/* Appends the conversation in ChatML, up to where the assistant's next answer starts. Content never becomes a
 * control token. A model that does not speak ChatML is refused. */
ingot_status chat_encode(const struct tokenizer *tokenizer, const struct chat_message *messages, size_t n_messages,
                         struct token_list *tokens, ingot_error *err);
