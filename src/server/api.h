/* An API is a translation: from its JSON to a request, and from events to its JSON. It knows nothing of HTTP's
 * workings, and does no waiting. */
#pragma once

#include "buffer.h"
#include "fault.h"
#include "request.h"
#include "server.h"

struct reply; /* an API's own state for one request */

/* Whatever these add to `out` is sent: server-sent events if the request streams, and otherwise one JSON text. */
struct api {
    /* `body` is an object, and outlives the reply. `request` starts zeroed, and the caller frees it, after a failure
     * too. */
    bool (*open)(const struct service *service, const json_t *body, struct request *request, struct reply **reply,
                 struct fault *fault);
    void (*start)(struct reply *reply, const struct usage *usage, struct buffer *out); /* once it has been queued */
    void (*take)(struct reply *reply, const struct event *event, struct buffer *out);
    void (*finish)(struct reply *reply, const struct usage *usage, struct buffer *out);
    void (*break_off)(struct reply *reply, const struct fault *fault,
                      struct buffer *out); /* a stream, in place of finish */
    void (*close)(struct reply *reply);    /* accepts NULL */
    const char *ping;                      /* an event that keeps a quiet stream open */
};

extern const struct api chat_api, completions_api, responses_api, messages_api;

/* The body of a refusal. */
json_t *openai_error(const struct fault *fault);
json_t *anthropic_error(const struct fault *fault);

/* What is answered at once, without running the model. NULL with a fault. `body` is an object, or NULL for a GET. */
typedef json_t *query(const struct service *service, const json_t *body, struct fault *fault);

query list_models, describe_model; /* /v1/models; /v1/models/NAME, for any name */
query tokenize, detokenize;
query count_message_tokens; /* /v1/messages/count_tokens */
