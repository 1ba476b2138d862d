/* What /metrics tells Prometheus. Any thread may count. */
#pragma once

#include <stdatomic.h>

#include "buffer.h"
#include "server.h"

enum { STATUS_LIMIT = 600, N_LATENCY_BOUNDS = 10 };

/* Starts zeroed. */
struct metrics {
    atomic_uint exchanges; /* now */
    _Atomic uint64_t responses[STATUS_LIMIT], hang_ups;
    _Atomic uint64_t first_tokens[N_LATENCY_BOUNDS], first_token_microseconds;
};

void metrics_note_first_token(struct metrics *metrics, double seconds);

/* In the text format. */
void metrics_write(const struct metrics *metrics, const struct service *service, struct buffer *out);
