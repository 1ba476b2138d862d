/* A request to the server, from its body through its prompt to the whole response. The parts: a byte each for the route
 * and the template, the body, and what the model is to say. */
#include <fcntl.h>
#include <unistd.h>

#include "api.h"
#include "fuzz.h"
#include "http/body.h"
#include "server/scripted_service.h"
#include "server/templates.h"

#define QWEN TURNS("<tool_call>\n<function={{ c.function.name }}>\n</function>\n</tool_call>")

static const char *const templates[] = {PLAIN, STRICT, THINKS, HERMES THINKS, QWEN, MINICPM, MISTRAL, LLAMA};

static const struct route {
    const struct api *api;
    query *ask;
} routes[] = {{.api = &chat_api},     {.api = &completions_api},     {.api = &responses_api},
              {.api = &messages_api}, {.ask = count_message_tokens}, {.ask = tokenize},
              {.ask = detokenize}};

static const struct service *service_with(size_t index)
{
    static struct service services[COUNT_OF(templates)];
    if (!scripted.service.tokenizer) {
        int folder = open(".", O_PATH | O_CLOEXEC); /* opening leaves it, and libFuzzer's paths start there */
        EXPECT(scripted_service_open(NULL) == 0 && fchdir(folder) == 0 && close(folder) == 0);
    }
    struct service *service = &services[index];
    if (service->model)
        return service;
    ingot_template *chat_template;
    const ingot_tokenizer *tokenizer = scripted.service.tokenizer;
    EXPECT(TOOK(ingot_template_open(tokenizer, templates[index], strlen(templates[index]), &chat_template, &reason)));
    *service = (struct service){"fuzz", hollow_model(), tokenizer, chat_template,
                                .dialect = dialect_open(tokenizer, chat_template)};
    return service;
}

static void check_response(struct span rest, bool streams)
{
    static const char data[] = "data: ";
    EXPECT(streams || is_json(rest));
    while (streams && rest.length > 0) {
        const char *end = memchr(rest.bytes, '\n', rest.length);
        EXPECT(end);
        struct span line = span_between(rest, 0, (size_t)(end - rest.bytes));
        if (span_starts_with(line, data))
            EXPECT(span_equal(line, span_of("data: [DONE]")) || is_json(span_from(line, strlen(data))));
        else
            EXPECT(line.length == 0 || span_starts_with(line, "event: "));
        rest = span_from(rest, line.length + 1);
    }
}

static void relay(const struct api *api, struct reply *reply, struct generation *generation, bool streams)
{
    struct buffer out = {0};
    struct event event;
    struct fault fault;
    enum progress progress;
    api->start(reply, generation_usage(generation), &out);
    while ((progress = generation_next(generation, 1e3, &event, &fault)) == PROGRESS_EVENT)
        api->take(reply, &event, &out);
    EXPECT(progress == PROGRESS_DONE);
    api->finish(reply, generation_usage(generation), &out);
    EXPECT(!out.has_failed);
    check_response((struct span){out.bytes, out.length}, streams);
    free(out.bytes);
}

static bool answer(const struct route *route, const struct service *service, const json_t *body, struct fault *fault)
{
    if (route->ask) {
        json_t *result = route->ask(service, body, fault);
        json_decref(result);
        return result;
    }
    struct request request = {0};
    struct reply *reply = NULL;
    struct generation *generation = NULL;
    bool is_open = route->api->open(service, body, &request, &reply, fault) &&
                   generation_open(service, &request, &generation, fault);
    if (is_open)
        relay(route->api, reply, generation, request.streams);
    generation_close(generation);
    route->api->close(reply);
    request_free(&request);
    return is_open;
}

/* With memory to spare and no device, nothing is the server's fault. */
static void check_refusal(const struct fault *fault)
{
    EXPECT(fault->status == 400 && fault->message[0] != '\0');
    json_t *openai = openai_error(fault), *anthropic = anthropic_error(fault);
    EXPECT(openai && anthropic);
    json_decref(openai);
    json_decref(anthropic);
}

bool fuzz(struct span input)
{
    struct span choices = next_part(&input), text = next_part(&input);
    const struct route *route = &routes[byte_at(choices, 0) % COUNT_OF(routes)];
    const struct service *service = service_with(byte_at(choices, 1) % COUNT_OF(templates));
    const char *words = terminated(input);
    for (size_t i = 0; i < MAX_CHOICES; i++)
        scripted.words[i] = words;

    struct fault fault = {0};
    json_t *body = body_parse(text.bytes, text.length, &fault);
    bool is_answered = body && answer(route, service, body, &fault);
    json_decref(body);
    if (!is_answered) {
        snprintf(reason.message, sizeof reason.message, "%.500s", fault.message);
        check_refusal(&fault);
    }
    return is_answered;
}
