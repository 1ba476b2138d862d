#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "conversation.h"
#include "generation.h"
#include "http/http.h"
#include "listener.h"
#include "locate.h"
#include "scheduler.h"
#include "signals.h"

enum {
    USUAL_SEQUENCES = 16,
    SPARE_CONNECTIONS = 256, /* beyond those that run or wait: idle ones, and those that are told of a full queue */
    USUAL_STEP_TIMEOUT = 300,
    TICK_MILLISECONDS = 100,
    LAST_WORD_SECONDS = 2, /* for which a failed server tells its clients so */
};

/* What the states of a recurrent model's sequences may take, as a share of the memory that the weights leave, and at
 * most. A session then has room for two snapshots of each sequence, by which a later turn skips its prefix. */
static const double STATE_SHARE = 1.0 / 40, MOST_STATE_BYTES = 1 << 29;

struct server {
    struct listener listener;
    struct text name;
    char *hosts;
    ingot_model *model;
    ingot_template *chat_template;
    struct dialect *dialect;
    ingot_session *session;
    struct service service;
    struct watchdog watchdog;
    struct http *http;
};

/* A path on this machine is none of the clients' business, so they see only its last part. */
static ingot_status choose_name(struct text *name, const struct options *options, ingot_error *err)
{
    char path[PATH_MAX];
    const char *chosen = options->alias ? options->alias : options->model;
    if (!options->alias && access(options->model, F_OK) == 0) {
        snprintf(path, sizeof path, "%s", options->model);
        for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
            path[--length] = '\0';
        chosen = basename(path);
    }
    TRY(text_given(chosen, NULL, "the model's name, which --alias sets,", name, err));
    return name->length ? text_append(name, "", 1, err) : FAIL(err, INGOT_BAD_ARGUMENT, "the model's name is empty");
}

static ingot_status check_template_variables(const struct options *options, ingot_error *err)
{
    json_t *request = json_object();
    ingot_status status = request_add_variables(request, options, err);
    json_decref(request);
    return status;
}

static ingot_status open_chat(struct server *server, const struct options *options, ingot_error *err)
{
    const ingot_tokenizer *tokenizer = server->service.tokenizer;
    ingot_status status = open_chat_template(options, tokenizer, &server->chat_template, err);
    if (status == INGOT_OK)
        return (server->dialect = dialect_open(tokenizer, server->chat_template)) ? INGOT_OK : FAIL_NO_MEMORY(err);
    if (options->chat_template_file || status == INGOT_NO_MEMORY)
        return status;
    fprintf(stderr, "note: only /v1/completions will answer: %s\n", err->message);
    return INGOT_OK;
}

static ingot_status count_sequences(const ingot_model_info *model, ingot_session_options *room, ingot_error *err)
{
    room->sequences = USUAL_SEQUENCES;
    if (model->state_bytes == 0)
        return INGOT_OK;
    ingot_device_info device;
    TRY(ingot_device_probe(&room->device, &device, err));
    double bytes = fmin(STATE_SHARE * ((double)device.memory_bytes - (double)model->weight_bytes), MOST_STATE_BYTES);
    room->sequences = (uint32_t)fmax(1, fmin(USUAL_SEQUENCES, bytes / (double)model->state_bytes));
    return INGOT_OK;
}

static ingot_status open_pooled_session(struct server *server, const struct options *options, ingot_error *err)
{
    ingot_session_options room = {
        .device = options_device(options, options->device),
        .sequences = (uint32_t)options->parallel,
        .context = (uint32_t)options->context,
        .pools_cache = true,
    };
    if (!options->parallel)
        TRY(count_sequences(ingot_model_describe(server->model), &room, err));
    ingot_status status;
    do
        status = open_session(server->model, &room, &server->session, err);
    while (status == INGOT_NO_MEMORY && !options->parallel && (room.sequences /= 2));
    return status;
}

static ingot_status open_service(struct server *server, const struct options *options, ingot_error *err)
{
    struct service *service = &server->service;
    TRY(open_named_model(options, &server->model, err));
    TRY(ingot_model_tokenizer(server->model, &service->tokenizer, err));
    TRY(open_chat(server, options, err));
    TRY(open_pooled_session(server, options, err));
    service->name = server->name.bytes;
    service->model = server->model;
    service->chat_template = server->chat_template;
    service->dialect = server->dialect;
    service->template_kwargs = options->chat_template_kwargs;
    service->sampling = options_sampling(options, server->model);
    service->session = *ingot_session_describe(server->session);
    struct scheduler_options queue = {.most_waiting = (uint32_t)options->queue, .drafts = options->drafts};
    return scheduler_open(server->model, server->session, queue, &service->scheduler, err);
}

static ingot_status open_http(struct server *server, const struct options *options, ingot_error *err)
{
    const ingot_session_info *session = &server->service.session;
    server->watchdog.scheduler = server->service.scheduler;
    server->watchdog.step_timeout = options->step_timeout;
    if (options->step_timeout < 0)
        server->watchdog.step_timeout = session->device.simulated ? 0 : USUAL_STEP_TIMEOUT;

    char *hosts;
    if (asprintf(&hosts, "%s,%s", options->host, options->allowed_hosts ? options->allowed_hosts : "") < 0)
        return FAIL_NO_MEMORY(err);
    server->hosts = hosts;
    struct http_options settings = {
        .listener = server->listener.socket,
        .access = {.keys = server->listener.keys.bytes, .hosts = hosts, .origins = options->cors_origins},
        .watchdog = &server->watchdog,
        .most_connections = session->sequences + (unsigned)options->queue + SPARE_CONNECTIONS,
        .idle_seconds = (unsigned)options->timeout,
    };
    server->http = http_open(&server->service, &settings);
    return server->http ? INGOT_OK : FAIL(err, INGOT_IO, "cannot start the HTTP server");
}

static void announce(const struct server *server)
{
    const ingot_session_info *session = &server->service.session;
    fprintf(stderr, "%s on %s: %" PRIu32 " at once, a context of %" PRIu32 " tokens, a cache of %" PRIu64 "\n",
            server->service.name, session->device.name, session->sequences, session->context, session->cache_tokens);
    fprintf(stderr, "listening on %s\n", server->listener.url);
}

/* A step that hangs cannot be stopped, so a failure ends the process with nothing closed. */
static void tick(struct watchdog *watchdog)
{
    poll(NULL, 0, TICK_MILLISECONDS);
    watchdog_check(watchdog, TICK_MILLISECONDS / 1e3);
    if (watchdog->has_barked) {
        report_failure(&watchdog->failure);
        sleep(LAST_WORD_SECONDS);
        _exit(EXIT_FAILURE);
    }
}

static void watch(struct server *server)
{
    while (!signals_take_interrupt())
        tick(&server->watchdog);
    http_drain(server->http);
    fputs("stopping when the open requests end; a second signal stops at once\n", stderr);
    while (http_open_requests(server->http) > 0)
        tick(&server->watchdog);
}

static ingot_status serve(struct server *server, const struct options *options, ingot_error *err)
{
    TRY(choose_name(&server->name, options, err));
    TRY(check_template_variables(options, err));
    TRY(listener_open(&server->listener, options, err));
    TRY(check_json_memory(open_service(server, options, err), err));
    signals_catch_one_stop();
    TRY(open_http(server, options, err));
    announce(server);
    watch(server);
    return INGOT_OK;
}

ingot_status command_serve(const struct options *options, ingot_error *err)
{
    /* Left to itself, glibc raises this threshold, and each thread's arena then keeps the largest body it has seen. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);

    struct server server = {.listener.socket = -1};
    ingot_status status = serve(&server, options, err);
    http_close(server.http);
    scheduler_close(server.service.scheduler);
    ingot_session_close(server.session);
    if (server.dialect)
        dialect_close(server.dialect);
    ingot_template_close(server.chat_template);
    ingot_model_close(server.model);
    free(server.hosts);
    free(server.name.bytes);
    listener_close(&server.listener);
    return status;
}
