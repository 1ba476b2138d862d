/* Pumps a generation's events through an API to the client. The connection's thread does all the waiting. */
#include <math.h>
#include <poll.h>
#include <string.h>

#include "exchange.h"
#include "generation.h"
#include "json_memory.h"

static const double LOOK_SECONDS = 0.1; /* between looks at the client and the watchdog, while no event comes */
static const double PING_SECONDS = 5;
enum { STREAM_BLOCK_BYTES = 16 << 10 };

static bool has_hung_up(const struct exchange *exchange)
{
    struct pollfd socket = {
        .fd = MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .events = POLLRDHUP,
    };
    return poll(&socket, 1, 0) > 0;
}

/* Adds to `out` what comes of the next event, if there is one soon. */
static enum progress pump(struct exchange *exchange)
{
    const struct api *api = exchange->route->api;
    struct event event;
    enum progress progress = watchdog_is_content(exchange->http->options.watchdog, &exchange->fault)
                                 ? generation_next(exchange->generation, LOOK_SECONDS, &event, &exchange->fault)
                                 : PROGRESS_FAULT;
    if (progress == PROGRESS_EVENT)
        api->take(exchange->reply, &event, &exchange->out);
    if (progress == PROGRESS_DONE) {
        const struct usage *usage = generation_usage(exchange->generation);
        api->finish(exchange->reply, usage, &exchange->out);
        metrics_note_first_token(&exchange->http->metrics, usage->prompt_seconds);
    }
    exchange->is_written = progress == PROGRESS_DONE || progress == PROGRESS_FAULT;
    return progress;
}

/* Called only when the client has room for more. Meanwhile the model runs on, and its job keeps the tokens. */
static ssize_t read_stream(void *context, uint64_t position, char *block, size_t capacity)
{
    (void)position;
    struct exchange *exchange = context;
    struct buffer *out = &exchange->out;
    double ping_time = seconds_now() + fmin(PING_SECONDS, exchange->http->options.idle_seconds / 4.0);
    while (out->length == 0 && !out->has_failed && !exchange->is_written) {
        if (has_hung_up(exchange))
            return MHD_CONTENT_READER_END_WITH_ERROR;
        if (pump(exchange) == PROGRESS_FAULT)
            exchange->route->api->break_off(exchange->reply, &exchange->fault, out);
        else if (out->length == 0 && seconds_now() >= ping_time)
            buffer_add_text(out, exchange->route->api->ping);
    }
    if (out->has_failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (out->length == 0)
        return MHD_CONTENT_READER_END_OF_STREAM;
    size_t length = out->length < capacity ? out->length : capacity;
    memcpy(block, out->bytes, length);
    buffer_drop(out, length);
    return (ssize_t)length;
}

static bool respond_when_done(struct exchange *exchange)
{
    while (!exchange->is_written) {
        if (has_hung_up(exchange))
            return false;
        if (pump(exchange) == PROGRESS_FAULT)
            return respond_with_fault(exchange);
    }
    return respond_with_buffer(exchange, "application/json", &exchange->out);
}

bool relay(struct exchange *exchange)
{
    const struct service *service = exchange->http->service;
    const struct api *api = exchange->route->api;
    if (!api->open(service, exchange->body, &exchange->request, &exchange->reply, &exchange->fault) ||
        !generation_open(service, &exchange->request, &exchange->generation, &exchange->fault) ||
        json_memory_shortage())
        return respond_with_fault(exchange);
    claim_end_turn(&exchange->claim);
    json_memory_restart(false); /* an answer is bounded by its tokens */
    api->start(exchange->reply, generation_usage(exchange->generation), &exchange->out);
    if (!exchange->request.streams)
        return respond_when_done(exchange);
    return respond(
        exchange, MHD_HTTP_OK, "text/event-stream; charset=utf-8",
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, exchange, NULL));
}
