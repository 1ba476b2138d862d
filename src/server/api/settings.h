/* The parts of a request that the APIs word alike, or nearly. */
#pragma once

#include "field.h"
#include "request.h"
#include "server.h"

/* Sampling, `stream`, `ignore_eos` and `chat_template_kwargs`, for one choice with no limit. Call it first. */
void read_settings(const struct service *service, struct field body, struct request *request);

void read_max_tokens(struct field limit, struct request *request);
void read_stops(struct field stops, struct request *request);
uint32_t read_token(const struct service *service, struct field token);

/* `schema` is the format's own, wherever this API keeps it. */
void read_format(struct field format, struct field schema, struct request *request);

/* Refuses each of these members of `body` unless it asks for nothing: false, zero or empty. */
void refuse_unsupported(struct field body, const char *const *names);
