/* One request and its response, as the parts of the HTTP server share them. */
#pragma once

#include <microhttpd.h>

#include "api.h"
#include "budget.h"
#include "clock.h"
#include "http.h"
#include "metrics.h"

struct http {
    const struct service *service;
    struct http_options options;
    struct MHD_Daemon *daemon;
    struct metrics metrics;
    struct budget budget;
    atomic_bool is_draining;
};

struct exchange;

/* Queues the response. False closes the connection without one. */
typedef bool responder(struct exchange *exchange);

struct route {
    const char *method, *path; /* a path that ends in a slash also stands for all that start with it */
    responder *respond;
    const struct api *api;
    query *ask;
    bool needs_no_key;
    bool is_polled; /* by machines, so its successes are not logged */
};

struct exchange {
    struct http *http;
    struct MHD_Connection *connection;
    struct excerpt method, path;
    double start_time;
    const struct route *route;    /* NULL if there is none */
    const struct page_file *file; /* if the route is the page's */
    const char *origin;           /* once it has been allowed */

    struct fault fault; /* with a status, it is the answer */
    struct buffer upload;
    uint64_t n_uploaded; /* kept or not */
    struct claim claim;
    json_t *body;
    unsigned status; /* of the response, once there is one */

    /* Of a request that runs the model. */
    struct request request;
    struct reply *reply;
    struct generation *generation;
    struct buffer out; /* not yet sent */
    bool is_written;   /* all of the reply has been added to `out` */
};

const char *exchange_header(const struct exchange *exchange, const char *name); /* NULL if absent */

/* Each takes over what it is given, and takes NULL for a failed allocation. */
bool respond(struct exchange *exchange, unsigned status, const char *content_type, struct MHD_Response *response);
bool respond_with_buffer(struct exchange *exchange, const char *content_type, struct buffer *buffer);
bool respond_with_json(struct exchange *exchange, json_t *json); /* with NULL, the exchange's fault */
responder respond_with_fault;

/* Fills in `route`, also when it fails for the wrong method. */
bool route_find(struct exchange *exchange, const char *method, const char *path);

responder relay; /* runs the model, and answers in the route's API */
