#include "exchange.h"

#include <stdlib.h>
#include <string.h>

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
    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++)
        if (headers[i].value)
            MHD_add_response_header(response, headers[i].name, headers[i].value);
    exchange->status = status;
    exchange->http->metrics.responses[status]++;
    bool is_queued = MHD_queue_response(exchange->connection, status, response) == MHD_YES;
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

static bool send_json(struct exchange *exchange, unsigned status, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return text && respond_with_bytes(exchange, status, "application/json", text, strlen(text));
}

bool respond_with_json(struct exchange *exchange, json_t *json)
{
    if (json)
        return send_json(exchange, MHD_HTTP_OK, json);
    if (!exchange->fault.status)
        fail_no_memory(&exchange->fault);
    return respond_with_fault(exchange);
}

bool respond_with_fault(struct exchange *exchange)
{
    static const char messages[] = "/v1/messages";
    bool is_anthropic =
        strncmp(exchange->path.text, messages, strlen(messages)) == 0 || exchange_header(exchange, "anthropic-version");
    const struct fault *fault = &exchange->fault;
    return send_json(exchange, fault->status, is_anthropic ? anthropic_error(fault) : openai_error(fault));
}
