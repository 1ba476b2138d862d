/* A request's messages as tokens, and what is known of the answer before the model starts on it. */
#pragma once

#include "fault.h"
#include "parser.h"
#include "server.h"

/* Starts zeroed, and is freed after a failure too. */
struct prompt {
    ingot_tokens tokens;
    struct parser_options parsing;
    struct buffer call_start; /* the end of the prompt, where that opens a call: the parser reads it first */
    enum {
        BIND_NOTHING,
        BIND_ANSWER,         /* to the request's schema */
        BIND_ARGUMENTS,      /* of the only one in parsing.tools */
        BIND_CALL,           /* the envelope of any of them */
        BIND_ANSWER_OR_CALL, /* which is bare */
    } binding;
};

bool prompt_write(const struct service *service, const struct request *request, struct prompt *prompt,
                  struct fault *fault);
void prompt_free(struct prompt *prompt);

/* One of a request's `prompts`. */
bool prompt_encode_raw(const struct service *service, const json_t *raw, ingot_tokens *tokens, struct fault *fault);

/* The grammar that binds the answer; NULL if none does. */
bool binding_open(const ingot_tokenizer *tokenizer, const struct request *request, const struct prompt *prompt,
                  ingot_grammar **grammar, struct fault *fault);
