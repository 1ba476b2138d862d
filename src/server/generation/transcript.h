/* A conversation, reworded into one that the chat template takes without losing any of it. */
#pragma once

#include <jansson.h>

#include "buffer.h"
#include "dialect.h"

struct transcript_options {
    size_t n_messages;        /* those after are left out */
    bool spells_calls;        /* calls and their results become plain messages, in the Hermes format */
    const json_t *tools;      /* to describe in the system message, likewise; may be NULL */
    const char *instructions; /* to add to that message; may be NULL */
};

/* A new array of messages, which may share some with the old one. NULL if memory ran out. */
json_t *transcript_of(const struct dialect *dialect, const json_t *messages, const struct transcript_options *options);

/* Adds a message's content, be that a string, parts or nothing. */
void add_content(struct buffer *out, const json_t *content);
