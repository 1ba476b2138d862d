/* Splits what a model writes, as it grows, into reasoning, text and tool calls. How the text is cut into pieces makes
 * no difference to the result, and the time is linear in it. */
#pragma once

#include "call_formats.h"
#include "loose_json.h"
#include "request.h"

enum { MAX_NAME = 256 }; /* bytes, of a tool or of a parameter in a tag */

/* All zero passes the text through. */
struct parser_options {
    enum reasoning { REASONING_NONE, REASONING_POSSIBLE, REASONING_OPEN } reasoning;
    bool is_continuation; /* the reasoning or the text has started in the prompt */

    const struct call_format *format; /* NULL if nothing is a call */
    json_t *tools;                    /* an object: for each name, the schema of the arguments */
    bool one_call_at_most;
    /* A call is held back, and so can still turn out to be text, until it ends or its arguments have more bytes. */
    size_t patience;
};

enum ending { NOT_ENDED, ENDED, CUT_SHORT };

/* Gets the kind and the text of each event, and never EVENT_TOKEN or EVENT_FINISH. */
typedef void event_handler(void *context, struct event event);

struct parser {
    struct parser_options options;
    event_handler *handle;
    void *context;

    size_t n_calls;
    bool has_broken_call; /* its start was sent, and its arguments are not whole */
    bool is_satisfied;    /* it has the one call that was wanted, and reads no more */
    bool has_failed;      /* memory ran out */

    /* The rest is its own. */
    const char *text;
    size_t length;
    enum ending ending;
    enum place place;
    size_t at;
    size_t sent;        /* all before this has been sent, or was markup */
    size_t solid;       /* the end of the text so far, but for white space */
    size_t plain_until; /* no call starts before this: one was tried */
    bool is_fresh;      /* the reasoning or the answer has had only white space */
    bool trims;         /* which is dropped */
    bool is_unclosed;   /* the text is known to end in the reasoning */
    struct call {
        size_t start;
        size_t mark; /* the start of what is being read, and is not in `arguments` */
        const char *name;
        const json_t *schema;
        bool has_arguments, is_announced;
        size_t n_parameters;
        unsigned types; /* of the parameter in hand */
        struct loose_json json;
    } call;
    struct buffer arguments; /* those that have not been sent */
};

void parser_start(struct parser *parser, const struct parser_options *options, event_handler *handle, void *context);
void parser_free(struct parser *parser); /* also one that is zeroed */

/* `text` is all there is so far, and may have moved. If it ends in a whole character, so does every event. */
void parser_read(struct parser *parser, const char *text, size_t length, enum ending ending);

/* Whether a control token of this name is part of a marker, and so belongs in the text. */
bool parser_wants(const struct parser *parser, const char *name, size_t length);

static inline bool parser_is_reasoning(const struct parser *parser)
{
    return parser->options.reasoning == REASONING_OPEN;
}
