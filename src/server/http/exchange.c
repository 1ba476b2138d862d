#include "exchange.h"

#include <stdlib.h>
#include <string.h>

#include "json_memory.h"

static const char CONTENT_POLICY[] = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static const char *allowed_methods(const struct route *route)
{
    return strcmp(route->method, MHD_HTTP_METHOD_GET) == 0 ? "GET, HEAD" : route->method;
}

bool respond(struct exchange *exchange, unsigned status, const char *content_type, struct MHD_Response *response)
{
    if (!response)
        return false;
    bool is_for_now = status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE;
    const struct {
        const char *name, *value; /* left out if NULL */
    } headers[] = {
        {"Content-Type", content_type},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", CONTENT_POLICY},
        {"X-Content-Type-Options", "nosniff"},
        {"X-Accel-Buffering", exchange->request.streams ? "no" : NULL}, /* or nginx would hold the events back */
        {"Access-Control-Allow-Origin", exchange->origin},
        {"Access-Control-Expose-Headers", exchange->origin ? "Retry-After" : NULL},
        {"Allow", status == MHD_HTTP_METHOD_NOT_ALLOWED ? allowed_methods(exchange->route) : NULL},
        {"WWW-Authenticate", status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
        {"Retry-After", is_for_now ? "1" : NULL},
        {"Connection", exchange->http->is_draining ? "close" : NULL},
    };
    bool is_whole = true;
    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++)
        if (headers[i].value && *headers[i].value) /* libmicrohttpd takes no empty one */
            is_whole &= MHD_add_response_header(response, headers[i].name, headers[i].value) == MHD_YES;
    exchange->status = status;
    exchange->http->metrics.responses[status]++;
    bool is_queued = is_whole && MHD_queue_response(exchange->connection, status, response) == MHD_YES;
    MHD_destroy_response(response);
    return is_queued;
}

static bool respond_with_bytes(struct exchange *exchange, unsigned status, const char *content_type, char *bytes,
                               size_t length)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(length, bytes, MHD_RESPMEM_MUST_COPY);
    free(bytes);
    return respond(exchange, status, content_type, response);
}

bool respond_with_buffer(struct exchange *exchange, const char *content_type, struct buffer *buffer)
{
    struct buffer taken = *buffer;
    *buffer = (struct buffer){0};
    if (!taken.has_failed)
        return respond_with_bytes(exchange, MHD_HTTP_OK, content_type, taken.bytes, taken.length);
    free(taken.bytes);
    fail_no_memory(&exchange->fault);
    return respond_with_fault(exchange);
}

/* Takes the value over. NULL if that is, or if memory ran out. */
static char *text_of(json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text;
}

bool respond_with_json(struct exchange *exchange, json_t *json)
{
    char *text = text_of(json);
    if (text)
        return respond_with_bytes(exchange, MHD_HTTP_OK, "application/json", text, strlen(text));
    if (!exchange->fault.status)
        fail_no_memory(&exchange->fault);
    return respond_with_fault(exchange);
}

/* Whatever was said of a request that had no memory for its JSON, that was the cause. */
static void blame_shortage(struct fault *fault)
{
    if (json_memory_shortage() == JSON_OUT_OF_MEMORY)
        fail_no_memory(fault);
    if (json_memory_shortage() == JSON_PAST_LIMIT)
        fail(fault, MHD_HTTP_CONTENT_TOO_LARGE, "request_too_large",
             "the request's JSON takes more than the limit of %d MiB of memory", MAX_REQUEST_JSON_MIB);
    json_memory_restart(false);
}

bool respond_with_fault(struct exchange *exchange)
{
    blame_shortage(&exchange->fault);
    static const char messages[] = "/v1/messages";
    bool is_anthropic =
        strncmp(exchange->path.text, messages, strlen(messages)) == 0 || exchange_header(exchange, "anthropic-version");
    const struct fault *fault = &exchange->fault;
    char *text = text_of(is_anthropic ? anthropic_error(fault) : openai_error(fault));
    return text && respond_with_bytes(exchange, fault->status, "application/json", text, strlen(text));
}
