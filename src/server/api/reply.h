/* What has been answered so far, kept in one form for every API, and the sending of it. */
#pragma once

#include <time.h>

#include "api.h"
#include "field.h"

/* A run of one kind of text. */
struct part {
    enum part_kind { PART_REASONING, PART_TEXT, PART_CALL } kind;
    struct buffer text;            /* of a call, its arguments */
    json_t *name;                  /* of a call */
    char id[10];                   /* nine letters and digits, since Mistral's templates take no other id of a call */
    size_t first_token, end_token; /* among its choice's */
};

struct scored_token {
    uint32_t token;
    size_t offset; /* the characters in the tokens before it */
    ingot_logprobs logprobs;
};

struct choice {
    struct part *parts;
    size_t n_parts, n_calls;
    struct scored_token *tokens; /* only if logprobs were wanted */
    size_t n_tokens, n_characters;
    size_t n_tokens_sent;
    enum finish_reason reason;
    json_t *stop; /* for FINISH_STOP_STRING */
};

struct reply {
    const struct service *service;
    const struct request *request;
    const json_t *body;
    json_t *model; /* its name */
    char id[25];
    time_t created;
    struct choice choices[MAX_CHOICES];
    uint32_t n_choices;

    /* Of chat and completions. */
    const struct choice_format *format;
    bool streams_usage;
    uint32_t n_finished, last_finished;

    /* Of responses. */
    json_t *tool_origins;
    json_int_t n_events;
};

/* For a request that has been read from `body`. False, with NULL, if anything in it was refused. */
bool reply_open(const struct service *service, struct field body, const struct request *request, struct reply **reply);
void reply_close(struct reply *reply);

/* Adds the event to its choice. False if memory ran out, which `out` then says. */
bool reply_record(struct reply *reply, const struct event *event, struct buffer *out);
struct part *latest_part(const struct choice *choice); /* NULL before the first */
json_t *parse_arguments(const struct part *call);      /* an object, which is empty if they were cut short */

/* For an API that streams a single choice part by part. Each call is about the latest part. */
struct narrator {
    void (*open_part)(struct reply *reply, struct buffer *out);
    void (*add_to_part)(struct reply *reply, const struct event *event, struct buffer *out);
    void (*close_part)(struct reply *reply, struct buffer *out);
};

/* Records the event, and tells of it if the request streams. */
void reply_narrate(struct reply *reply, const struct event *event, const struct narrator *narrator, struct buffer *out);

/* ---- Sending. These take over the JSON, and fail `out` if it is NULL. ---- */

void send_json(struct buffer *out, json_t *json);
void send_data(struct buffer *out, json_t *json);                    /* a server-sent event with no name */
void send_event(struct buffer *out, const char *type, json_t *json); /* one whose name is also its "type" */

#define PING_COMMENT ": ping\n\n"
