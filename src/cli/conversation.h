/* Messages, and the prompt that the chat template makes of them. */
#pragma once

#include <jansson.h>

#include "options.h"

/* Starts zeroed. */
struct conversation {
    json_t *request;  /* in OpenAI's form */
    json_t *messages; /* part of it */
    size_t n_opening; /* how many of them came before the user's first */
    ingot_template *chat_template;
};

/* Takes the system prompt and the template's variables from the command line. No model is needed to find fault there.
 */
ingot_status conversation_start(struct conversation *conversation, const struct options *options, ingot_error *err);
void conversation_close(struct conversation *conversation);

/* `content` is UTF-8. */
ingot_status conversation_add(struct conversation *conversation, const char *role, const char *content, size_t length,
                              ingot_error *err);
void conversation_drop_last(struct conversation *conversation);

/* Forgets the user's earliest message and its answer; false if there is none. */
bool conversation_drop_first_turn(struct conversation *conversation);

/* Replaces `prompt`. `chat_template` must have been set. */
ingot_status conversation_encode(const struct conversation *conversation, ingot_tokens *prompt, ingot_error *err);

/* Adds to the request's chat_template_kwargs those of the command line that it does not set itself. */
ingot_status request_add_variables(json_t *request, const struct options *options, ingot_error *err);
