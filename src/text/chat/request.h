/* An OpenAI chat request as the variables that transformers gives a template. */
#pragma once

#include <jansson.h>

#include "text/chat/value.h"
#include "text/tokenizer.h"

/* Ways to put a request to a template that cannot take it in the usual one. */
enum wording {
    WORDING_EMPTY_CONTENT = 1,    /* a message with no content has "" */
    WORDING_STRING_ARGUMENTS = 2, /* a tool call's arguments stay a string of JSON */
    WORDING_JOINED_PARTS = 4,     /* an array of text parts is one string */
};

/* A dict. Adds to `*relevant` the wordings that make a difference to this request. */
struct list request_variables(struct run *run, const json_t *request, const struct chat_settings *settings,
                              unsigned wordings, unsigned *relevant);
