/* The logprobs of a choice's tokens from `first` up to `end`, in OpenAI's two shapes. */
#pragma once

#include "reply.h"

typedef json_t *logprobs_writer(const struct reply *reply, const struct choice *choice, size_t first, size_t end);

logprobs_writer logprobs_by_token; /* an array of objects, for chat and responses */
logprobs_writer logprobs_by_field; /* an object of arrays, for completions */
