/* `ingot serve`: OpenAI's and Anthropic's APIs over HTTP. Like the rest of the program, it uses only ingot.h.
 *
 *     http/           routes, guards and limits; a thread for each connection
 *     api.h           each API's JSON, to a request and from events
 *     generation.h    a request to a prompt, and tokens to events
 *     scheduler.h     the one thread that runs the model, for all requests at once */
#pragma once

#include "ingot.h"

struct scheduler;

/* What is served. It never changes, and every thread shares it. */
struct service {
    const char *name; /* of the model, as clients see it */
    const ingot_model *model;
    const ingot_tokenizer *tokenizer;
    const ingot_template *chat_template; /* NULL if the model has none, and so takes only raw prompts */
    const struct dialect *dialect;       /* how it writes reasoning and tool calls; NULL with no template */
    const char *template_kwargs;         /* a JSON object that requests add to; may be NULL */
    ingot_sampler_options sampling;      /* where a request says nothing */
    ingot_session_info session;
    struct scheduler *scheduler;
};
