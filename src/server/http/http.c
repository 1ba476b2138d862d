/* The life of an exchange: admitted by its headers, read, answered by its route, and logged. */
#include <inttypes.h>
#include <malloc.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "body.h"
#include "exchange.h"
#include "generation.h"
#include "json_memory.h"

/* Most clients read no answer until they have sent their whole body, so that of a refused request is read and dropped,
 * up to here. */
enum { MAX_DROPPED_BYTES = 4 * MAX_BODY_BYTES };
enum { MAX_HEADER_BYTES = 64 << 10 };

static bool takes_body(const struct route *route)
{
    return strcmp(route->method, MHD_HTTP_METHOD_POST) == 0;
}

static uint64_t stated_length(const struct exchange *exchange)
{
    const char *length = exchange_header(exchange, "Content-Length");
    return length ? strtoull(length, NULL, 10) : 0;
}

static bool admit(struct exchange *exchange, const char *method, const char *path)
{
    const struct http_options *options = &exchange->http->options;
    struct fault *fault = &exchange->fault;
    const char *host = exchange_header(exchange, "Host"), *origin = exchange_header(exchange, "Origin");
    if (!guard_host(&options->access, host, fault) || !guard_origin(&options->access, origin, host, fault))
        return false;
    exchange->origin = origin;
    if (!route_find(exchange, method, path))
        return false;
    if (!exchange->route->needs_no_key && !guard_key(&options->access, exchange_header(exchange, "Authorization"),
                                                     exchange_header(exchange, "x-api-key"), fault))
        return false;
    if (!watchdog_is_content(options->watchdog, fault))
        return false;
    if (exchange->http->is_draining)
        return fail(fault, MHD_HTTP_SERVICE_UNAVAILABLE, "shutting_down", "the server is shutting down");
    if (takes_body(exchange->route) && !body_check_format(exchange_header(exchange, "Content-Type"),
                                                          exchange_header(exchange, "Content-Encoding"), fault))
        return false;
    return body_check_length(stated_length(exchange), fault);
}

static bool begin(struct exchange *exchange, const char *method, const char *path)
{
    exchange->http->metrics.exchanges++; /* before it can be admitted, so that a drain cannot miss it */
    json_memory_restart(true);
    exchange->start_time = seconds_now();
    exchange->method = excerpt_of(method);
    exchange->path = excerpt_of(path);
    if (admit(exchange, method, path))
        return true;
    bool waits_to_send = exchange_header(exchange, "Expect") != NULL;
    return waits_to_send || stated_length(exchange) > MAX_DROPPED_BYTES ? respond_with_fault(exchange) : true;
}

static void drop_upload(struct exchange *exchange)
{
    free(exchange->upload.bytes);
    exchange->upload = (struct buffer){0};
}

static bool receive(struct exchange *exchange, const char *bytes, size_t length)
{
    struct fault *fault = &exchange->fault;
    exchange->n_uploaded += length;
    if (!fault->status && body_check_length(exchange->n_uploaded, fault) && claim_add(&exchange->claim, length, fault))
        buffer_add(&exchange->upload, bytes, length);
    if (exchange->upload.has_failed)
        fail_no_memory(fault);
    if (fault->status) {
        drop_upload(exchange);
        claim_release(&exchange->claim);
    }
    return exchange->n_uploaded <= MAX_DROPPED_BYTES;
}

static bool answer(struct exchange *exchange)
{
    struct fault *fault = &exchange->fault;
    claim_start_turn(&exchange->claim);
    if (!fault->status && takes_body(exchange->route) &&
        (exchange->body = body_parse(exchange->upload.bytes, exchange->upload.length, fault)))
        claim_add(&exchange->claim, json_memory_held(), fault);
    drop_upload(exchange);
    bool goes_on = fault->status ? respond_with_fault(exchange) : exchange->route->respond(exchange);
    claim_end_turn(&exchange->claim);
    return goes_on;
}

/* libmicrohttpd calls this with the headers, then with each piece of the body, and then once more. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *piece, size_t *piece_length, void **state)
{
    (void)version;
    struct http *http = context;
    struct exchange *exchange = *state;
    bool goes_on = false;
    if (exchange) {
        goes_on = *piece_length ? receive(exchange, piece, *piece_length) : answer(exchange);
        *piece_length = 0;
    } else if ((*state = exchange = malloc(sizeof *exchange))) {
        *exchange = (struct exchange){.http = http, .connection = connection, .claim.budget = &http->budget};
        goes_on = begin(exchange, method, path);
    }
    return goes_on ? MHD_YES : MHD_NO;
}

/* Of a fault it gives only the code, since the message may quote the request. */
static void log_exchange(const struct exchange *exchange, bool was_cut_off)
{
    char client[NI_MAXHOST] = "-", status[16] = "-", tokens[128] = "";
    getnameinfo(MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
                sizeof(struct sockaddr_in6), client, sizeof client, NULL, 0, NI_NUMERICHOST);
    if (exchange->status)
        snprintf(status, sizeof status, "%u", exchange->status);
    if (exchange->generation) {
        const struct usage *usage = generation_usage(exchange->generation);
        snprintf(tokens, sizeof tokens, " prompt=%" PRIu64 " cached=%" PRIu64 " completion=%" PRIu64,
                 usage->prompt_tokens, usage->cached_tokens, usage->completion_tokens);
    }
    const char *code = exchange->fault.code;
    fprintf(stderr, "%s %s %s %s %.3fs%s%s%s%s\n", client, exchange->method.text, exchange->path.text, status,
            seconds_now() - exchange->start_time, tokens, code ? " " : "", code ? code : "",
            was_cut_off ? " hung_up" : "");
}

static void end(void *context, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode how)
{
    (void)connection;
    struct http *http = context;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    bool was_cut_off = how != MHD_REQUEST_TERMINATED_COMPLETED_OK;
    if (exchange->status != MHD_HTTP_OK || !exchange->route->is_polled)
        log_exchange(exchange, was_cut_off);
    generation_close(exchange->generation);
    if (exchange->reply)
        exchange->route->api->close(exchange->reply);
    request_free(&exchange->request);
    json_decref(exchange->body);
    free(exchange->upload.bytes);
    free(exchange->out.bytes);
    if (claim_is_large(&exchange->claim))
        malloc_trim(0); /* its values were many small blocks, which glibc would keep in this thread's arena */
    claim_release(&exchange->claim);
    free(exchange);
    *state = NULL;
    http->metrics.hang_ups += was_cut_off;
    http->metrics.exchanges--;
}

struct http *http_open(const struct service *service, const struct http_options *options)
{
    struct http *http = malloc(sizeof *http);
    if (!http)
        return NULL;
    *http = (struct http){.service = service, .options = *options};
    budget_start(&http->budget);
    json_object_seed(0); /* now, so that no two threads race to */
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, options->listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, options->most_connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, options->idle_seconds, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADER_BYTES, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    http->daemon = MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
                                    NULL, handle, http, MHD_OPTION_NOTIFY_COMPLETED, end, http, MHD_OPTION_ARRAY,
                                    settings, MHD_OPTION_END);
    if (http->daemon)
        return http;
    free(http);
    return NULL;
}

void http_drain(struct http *http)
{
    if (atomic_exchange(&http->is_draining, true))
        return;
    MHD_quiesce_daemon(http->daemon);            /* which also leaves the socket to its owner */
    shutdown(http->options.listener, SHUT_RDWR); /* or new clients would wait in its backlog */
}

unsigned http_open_requests(const struct http *http)
{
    return http->metrics.exchanges;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    http_drain(http);
    MHD_stop_daemon(http->daemon);
    free(http);
}
