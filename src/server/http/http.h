/* The HTTP server, with a thread for each connection. It logs a line for each request to stderr. */
#pragma once

#include "guards.h"
#include "server.h"
#include "watchdog.h"

struct http;

struct http_options {
    int listener; /* a socket that listens already, and that its owner closes after http_close */
    struct access access;
    const struct watchdog *watchdog;
    unsigned most_connections;
    unsigned idle_seconds; /* a connection on which nothing moves is then closed, unless it waits for the model */
};

/* NULL if it cannot start. */
struct http *http_open(const struct service *service, const struct http_options *options);
void http_close(struct http *http); /* cuts off what is left; accepts NULL */

/* From now on, takes no new connections, and refuses new requests on the old ones. */
void http_drain(struct http *http);
unsigned http_open_requests(const struct http *http);
