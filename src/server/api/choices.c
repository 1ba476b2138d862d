#include "choices.h"

#include <stdlib.h>

#include "compose.h"
#include "settings.h"

bool choices_open(const struct service *service, struct field body, const struct choice_format *format,
                  struct request *request, struct reply **reply)
{
    struct field n = member(body, "n"), answer_format = member(body, "response_format");
    request->n_choices = as_integer(n, 1, MAX_CHOICES, 1);
    if (request->n_choices * json_array_size(request->prompts) > MAX_CHOICES)
        reject(n, "times the number of prompts must be at most %d", MAX_CHOICES);
    read_max_tokens(either(member(body, "max_completion_tokens"), member(body, "max_tokens")), request);
    read_stops(member(body, "stop"), request);
    read_format(answer_format,
                either(member(member(answer_format, "json_schema"), "schema"), member(answer_format, "schema")),
                request);
    bool streams_usage = as_flag(member(member(body, "stream_options"), "include_usage"), false);
    if (!reply_open(service, body, request, reply))
        return false;
    (*reply)->format = format;
    (*reply)->streams_usage = streams_usage;
    return true;
}

json_t *joined_text(const struct choice *choice, enum part_kind kind)
{
    struct buffer text = {0};
    for (size_t i = 0; i < choice->n_parts; i++)
        if (choice->parts[i].kind == kind)
            buffer_add(&text, choice->parts[i].text.bytes, choice->parts[i].text.length);
    json_t *string = string_of_buffer(&text);
    free(text.bytes);
    return string;
}

static json_t *usage_object(const struct usage *usage)
{
    json_int_t prompt = usage->prompt_tokens, completion = usage->completion_tokens;
    return json_pack("{sIsIsIs{sI}s{sI}}", "prompt_tokens", prompt, "completion_tokens", completion, "total_tokens",
                     prompt + completion, "prompt_tokens_details", "cached_tokens", (json_int_t)usage->cached_tokens,
                     "completion_tokens_details", "reasoning_tokens", (json_int_t)usage->reasoning_tokens);
}

static double ratio(double dividend, double divisor)
{
    return dividend > 0 && divisor > 0 ? dividend / divisor : 0;
}

/* As llama-server's. A choice's first token comes of reading the prompt, so it counts toward neither rate. */
static json_t *timings_object(const struct reply *reply, const struct usage *usage)
{
    json_int_t read = usage->prompt_tokens - usage->cached_tokens, drawn = usage->completion_tokens;
    double decoded = (double)drawn - reply->n_choices;
    double prompt_ms = 1e3 * usage->prompt_seconds, predicted_ms = 1e3 * usage->completion_seconds;
    json_t *prompt = json_pack("{sIsIsfsfsf}", "cache_n", (json_int_t)usage->cached_tokens, "prompt_n", read,
                               "prompt_ms", prompt_ms, "prompt_per_token_ms", ratio(prompt_ms, read),
                               "prompt_per_second", ratio(read, usage->prompt_seconds));
    return with_members(prompt, json_pack("{sIsfsfsf}", "predicted_n", drawn, "predicted_ms", predicted_ms,
                                          "predicted_per_token_ms", ratio(predicted_ms, decoded),
                                          "predicted_per_second", ratio(decoded, usage->completion_seconds)));
}

/* Takes over `text`, and adds the logprobs that have not been sent. */
static json_t *choice_object(struct reply *reply, uint32_t index, json_t *text, bool is_finished)
{
    static const char *const reasons[] = {[FINISH_END] = "stop",
                                          [FINISH_STOP_STRING] = "stop",
                                          [FINISH_LENGTH] = "length",
                                          [FINISH_TOOL_CALLS] = "tool_calls"};
    struct choice *choice = &reply->choices[index];
    bool has_logprobs =
        reply->request->streams ? choice->n_tokens > choice->n_tokens_sent : reply->request->sampling.wants_logprobs;
    json_t *logprobs =
        has_logprobs ? reply->format->logprobs(reply, choice, choice->n_tokens_sent, choice->n_tokens) : json_null();
    choice->n_tokens_sent = choice->n_tokens;
    return with_members(text, json_pack("{sisoss?}", "index", (int)index, "logprobs", logprobs, "finish_reason",
                                        is_finished ? reasons[choice->reason] : NULL));
}

static json_t *envelope(const struct reply *reply, json_t *choices)
{
    const struct choice_format *format = reply->format;
    return json_pack("{ss+sssIsOsoso*}", "id", format->id_prefix, reply->id, "object",
                     reply->request->streams ? format->chunk_type : format->whole_type, "created",
                     (json_int_t)reply->created, "model", reply->model, "choices", choices, "usage",
                     reply->streams_usage ? json_null() : NULL);
}

static json_t *chunk_of(struct reply *reply, const struct event *event)
{
    json_t *text = reply->format->addition(&reply->choices[event->choice], event);
    return envelope(reply, json_pack("[o]", choice_object(reply, event->choice, text, event->kind == EVENT_FINISH)));
}

void choices_start(struct reply *reply, const struct usage *usage, struct buffer *out)
{
    (void)usage;
    for (uint32_t i = 0; reply->request->streams && reply->format->opening && i < reply->n_choices; i++)
        send_data(out, envelope(reply, json_pack("[o]", choice_object(reply, i, reply->format->opening(), false))));
}

void choices_take(struct reply *reply, const struct event *event, struct buffer *out)
{
    if (!reply_record(reply, event, out) || !reply->request->streams || event->kind == EVENT_TOKEN)
        return;
    if (event->kind == EVENT_FINISH && ++reply->n_finished == reply->n_choices)
        reply->last_finished = event->choice; /* its chunk waits for the timings */
    else
        send_data(out, chunk_of(reply, event));
}

static json_t *totalled(const struct reply *reply, json_t *choices, const struct usage *usage)
{
    return with_members(envelope(reply, choices),
                        json_pack("{soso}", "usage", usage_object(usage), "timings", timings_object(reply, usage)));
}

void choices_finish(struct reply *reply, const struct usage *usage, struct buffer *out)
{
    if (!reply->request->streams) {
        json_t *choices = json_array();
        for (uint32_t i = 0; i < reply->n_choices; i++)
            choices = with_item(choices, choice_object(reply, i, reply->format->whole(&reply->choices[i]), true));
        send_json(out, totalled(reply, choices, usage));
        return;
    }
    json_t *last = chunk_of(reply, &(struct event){.kind = EVENT_FINISH, .choice = reply->last_finished});
    send_data(out, with_member(last, "timings", timings_object(reply, usage)));
    if (reply->streams_usage)
        send_data(out, totalled(reply, json_array(), usage));
    buffer_add_text(out, "data: [DONE]\n\n");
}

void choices_break_off(struct reply *reply, const struct fault *fault, struct buffer *out)
{
    (void)reply;
    send_data(out, openai_error(fault));
}
