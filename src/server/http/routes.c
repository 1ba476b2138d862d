/* Every path that the server has, and the answers to those that take no time. */
#include <string.h>

#include "exchange.h"
#include "page.h"

static bool answer_query(struct exchange *exchange)
{
    return respond_with_json(exchange, exchange->route->ask(exchange->http->service, exchange->body, &exchange->fault));
}

/* A server that is not well refuses every request, and so this one too. */
static json_t *health(const struct service *service, const json_t *body, struct fault *fault)
{
    (void)body, (void)fault;
    const ingot_device_info *device = &service->session.device;
    return json_pack("{ss ss ss sb}", "status", "ok", "model", service->name, "device", device->name, "simulated",
                     device->simulated);
}

static bool send_metrics(struct exchange *exchange)
{
    metrics_write(&exchange->http->metrics, exchange->http->service, &exchange->out);
    return respond_with_buffer(exchange, "text/plain; version=0.0.4; charset=utf-8", &exchange->out);
}

static bool send_page_file(struct exchange *exchange)
{
    const struct page_file *file = exchange->file;
    return respond(exchange, MHD_HTTP_OK, file->content_type,
                   MHD_create_response_from_buffer(file->length, (void *)file->bytes, MHD_RESPMEM_PERSISTENT));
}

/* Only an allowed origin gets this far. */
static bool answer_preflight(struct exchange *exchange)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    const char *wanted = exchange_header(exchange, "Access-Control-Request-Headers");
    if (response) {
        MHD_add_response_header(response, "Access-Control-Allow-Methods", "GET, POST");
        MHD_add_response_header(response, "Access-Control-Allow-Headers", wanted ? wanted : "Content-Type");
        MHD_add_response_header(response, "Access-Control-Max-Age", "600");
    }
    return respond(exchange, MHD_HTTP_NO_CONTENT, NULL, response);
}

static const struct route routes[] = {
    {"POST", "/v1/chat/completions", relay, .api = &chat_api},
    {"POST", "/v1/completions", relay, .api = &completions_api},
    {"POST", "/v1/responses", relay, .api = &responses_api},
    {"POST", "/v1/messages", relay, .api = &messages_api},
    {"POST", "/v1/messages/count_tokens", answer_query, .ask = count_message_tokens},
    {"POST", "/tokenize", answer_query, .ask = tokenize},
    {"POST", "/detokenize", answer_query, .ask = detokenize},
    {"GET", "/v1/models", answer_query, .ask = list_models},
    {"GET", "/v1/models/", answer_query, .ask = describe_model},
    {"GET", "/health", answer_query, .ask = health, .needs_no_key = true, .is_polled = true},
    {"GET", "/metrics", send_metrics, .is_polled = true},
    {0},
};
static const struct route page_route = {"GET", NULL, send_page_file, .needs_no_key = true};
static const struct route preflight_route = {"OPTIONS", NULL, answer_preflight, .needs_no_key = true};

static bool leads_to(const struct route *route, const char *path)
{
    size_t length = strlen(route->path);
    return strncmp(path, route->path, length) == 0 && (path[length] == '\0' || route->path[length - 1] == '/');
}

static const struct route *route_at(const char *path, const struct page_file **file)
{
    for (const struct route *route = routes; route->path; route++)
        if (leads_to(route, path))
            return route;
    for (*file = page_files; (*file)->path; ++*file)
        if (strcmp(path, (*file)->path) == 0)
            return &page_route;
    return NULL;
}

bool route_find(struct exchange *exchange, const char *method, const char *path)
{
    bool is_preflight = exchange->origin && strcmp(method, preflight_route.method) == 0;
    const struct route *route = exchange->route = is_preflight ? &preflight_route : route_at(path, &exchange->file);
    if (!route)
        return fail(&exchange->fault, MHD_HTTP_NOT_FOUND, "not_found",
                    "there is nothing at '%s'; the APIs are at /v1/chat/completions, /v1/completions, /v1/responses "
                    "and /v1/messages",
                    exchange->path.text);
    if (strcmp(strcmp(method, "HEAD") == 0 ? "GET" : method, route->method) != 0)
        return fail(&exchange->fault, MHD_HTTP_METHOD_NOT_ALLOWED, "method_not_allowed", "%s takes %s, not %s",
                    exchange->path.text, route->method, exchange->method.text);
    return true;
}
