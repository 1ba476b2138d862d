/* What every API's request comes down to, and the events that answer it. */
#pragma once

#include <jansson.h>

#include "ingot.h"

enum { MAX_CHOICES = 16, MAX_STOPS = 16 };

enum tool_choice { TOOLS_AUTO, TOOLS_NONE, TOOLS_REQUIRED };

/* It owns all that it points to. Its fields have been checked for type and range, and absent ones are NULL. */
struct request {
    /* One of these two. */
    json_t *messages; /* as in OpenAI's chat completions, with only text in them, and perhaps `reasoning_content` */
    json_t *prompts;  /* an array, each a string or an array of token ids; choice i is of prompt i / n_choices */

    json_t *tools; /* as in OpenAI's chat completions */
    enum tool_choice tool_choice;
    json_t *required_tool; /* with TOOLS_REQUIRED: its name, or NULL for any */
    bool one_call_at_most;
    bool continues_last_message; /* which is the assistant's */
    json_t *template_kwargs;     /* an object */
    json_t *reasoning_effort;    /* "none", "minimal", "low", "medium", "high" and so on */
    json_t *schema;              /* that the answer must be JSON of */
    json_t *stops;               /* an array of strings, none empty */

    ingot_sampler_options sampling; /* with a seed, and without a grammar */
    uint32_t n_choices;             /* of each prompt; at most MAX_CHOICES in all */
    uint64_t max_tokens;            /* UINT64_MAX for no limit but the context */
    bool ignores_end;
    bool streams;
};

void request_free(struct request *request); /* also one that is zeroed or half filled */

enum finish_reason { FINISH_END, FINISH_STOP_STRING, FINISH_LENGTH, FINISH_TOOL_CALLS };

/* All text is whole UTF-8, is not empty, and lasts until the next event. Choices may be interleaved. */
struct event {
    enum {
        EVENT_TOKEN,     /* only if logprobs were wanted: `token` was drawn; it comes before any text that it makes */
        EVENT_REASONING, /* more `text` */
        EVENT_TEXT,      /* more `text` of the answer */
        EVENT_CALL,      /* a tool call starts, and `text` is its name */
        EVENT_ARGUMENTS, /* more `text` of the latest call's arguments, which together are one JSON object unless the
                            choice ends in FINISH_LENGTH */
        EVENT_FINISH,    /* a choice's last; for FINISH_STOP_STRING, `text` is that string */
    } kind;
    uint32_t choice;
    const char *text;
    size_t length;
    uint32_t token;
    const ingot_logprobs *logprobs;
    enum finish_reason reason;
};

/* So far, over all the choices. */
struct usage {
    uint64_t prompt_tokens, cached_tokens, completion_tokens, reasoning_tokens;
    double prompt_seconds, completion_seconds; /* of wall time: up to the first token, and from there to the latest */
};
