/* OpenAI's /v1/responses. Nothing is stored, so each request holds its whole conversation. */
#pragma once

#include "reply.h"

/* The model sees every tool as a function with a plain name. `tool_origins` maps that name to the members that a call's
 * item has for the client: `type`, `name`, and perhaps `namespace`. The caller owns it, after a failure too. */
void read_response_request(const struct service *service, struct field body, struct request *request,
                           json_t **tool_origins);

/* A custom tool takes free text, which the model writes as this one argument. */
#define CUSTOM_ARGUMENT "input"
