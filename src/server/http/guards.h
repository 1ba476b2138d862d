/* Who may ask. A header that the request lacks is NULL. */
#pragma once

#include "fault.h"

/* Any may be NULL. */
struct access {
    const char *keys;    /* one on each line */
    const char *hosts;   /* names with commas between, or "*" */
    const char *origins; /* likewise */
};

/* A web page can make its own name resolve to this machine, and is then of the same origin as the server. */
bool guard_host(const struct access *access, const char *host, struct fault *fault);
bool guard_origin(const struct access *access, const char *origin, const char *host, struct fault *fault);
bool guard_key(const struct access *access, const char *authorization, const char *x_api_key, struct fault *fault);

/* What a client sent, made fit for a message or the log: short, and only of printable ASCII. */
struct excerpt {
    char text[96];
};

struct excerpt excerpt_of(const char *text);
