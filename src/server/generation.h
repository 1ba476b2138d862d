/* A request on its way: its prompt, its jobs, and their tokens as events. For one thread, that of its connection. */
#pragma once

#include "fault.h"
#include "request.h"
#include "server.h"

struct generation;

/* How the model writes reasoning and tool calls, found by rendering its template. NULL if memory ran out. */
struct dialect *dialect_open(const ingot_tokenizer *tokenizer, const ingot_template *chat_template);
void dialect_close(struct dialect *dialect);

/* The tokens of a request with messages, without running it. */
bool request_encode(const struct service *service, const struct request *request, ingot_tokens *tokens,
                    struct fault *fault);

/* Queues the request, which must outlive the generation. Whatever is the client's fault is refused here. */
bool generation_open(const struct service *service, const struct request *request, struct generation **generation,
                     struct fault *fault);
void generation_close(struct generation *generation); /* at any point; accepts NULL */

enum progress {
    PROGRESS_EVENT,
    PROGRESS_NONE, /* the time ran out */
    PROGRESS_DONE, /* every choice has had its EVENT_FINISH */
    PROGRESS_FAULT,
};

/* Waits up to about `seconds` for the next event. */
enum progress generation_next(struct generation *generation, double seconds, struct event *event, struct fault *fault);
const struct usage *generation_usage(const struct generation *generation);
