/* What chat and completions share: a list of choices, sent whole or in chunks. */
#pragma once

#include "logprobs.h"

struct choice_format {
    const char *id_prefix, *whole_type, *chunk_type;
    /* The members of a choice that hold its text: all of it; or what an event adds, once that has been recorded. */
    json_t *(*whole)(const struct choice *choice);
    json_t *(*addition)(const struct choice *choice, const struct event *event);
    logprobs_writer *logprobs;
    json_t *(*opening)(void); /* the same, for a stream's first chunk of each choice; may be NULL */
};

/* Reads the fields that the two share, into a request that has the rest, and opens the reply. */
bool choices_open(const struct service *service, struct field body, const struct choice_format *format,
                  struct request *request, struct reply **reply);
void choices_start(struct reply *reply, const struct usage *usage, struct buffer *out);
void choices_take(struct reply *reply, const struct event *event, struct buffer *out);
void choices_finish(struct reply *reply, const struct usage *usage, struct buffer *out);
void choices_break_off(struct reply *reply, const struct fault *fault, struct buffer *out);

/* All the choice's text of one kind. */
json_t *joined_text(const struct choice *choice, enum part_kind kind);
