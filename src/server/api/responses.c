#include "responses.h"

#include <string.h>

#include "compose.h"
#include "logprobs.h"

/* ---- Items ---- */

enum item_kind { ITEM_REASONING, ITEM_MESSAGE, ITEM_FUNCTION_CALL, ITEM_CUSTOM_CALL };

static const struct item_words {
    const char *id_prefix;
    const char *text_name; /* the member that holds its text */
    const char *delta_event, *done_event;
} item_words[] = {
    [ITEM_REASONING] = {"rs_", "text", "response.reasoning_text.delta", "response.reasoning_text.done"},
    [ITEM_MESSAGE] = {"msg_", "text", "response.output_text.delta", "response.output_text.done"},
    [ITEM_FUNCTION_CALL] = {"fc_", "arguments", "response.function_call_arguments.delta",
                            "response.function_call_arguments.done"},
    [ITEM_CUSTOM_CALL] = {"ctc_", "input", "response.custom_tool_call_input.delta",
                          "response.custom_tool_call_input.done"},
};

/* NULL for a tool that the model has made up. */
static json_t *origin_of(const struct reply *reply, const struct part *call)
{
    return json_object_get(reply->tool_origins, json_string_value(call->name));
}

static enum item_kind kind_of(const struct reply *reply, const struct part *part)
{
    if (part->kind != PART_CALL)
        return part->kind == PART_TEXT ? ITEM_MESSAGE : ITEM_REASONING;
    const char *type = json_string_value(json_object_get(origin_of(reply, part), "type"));
    return type && strcmp(type, "custom_tool_call") == 0 ? ITEM_CUSTOM_CALL : ITEM_FUNCTION_CALL;
}

static json_t *item_id(const struct reply *reply, const struct part *part)
{
    return json_pack("s+", item_words[kind_of(reply, part)].id_prefix, part->id);
}

/* Where a custom call lacks its one argument, the tool gets all that the model wrote. */
static json_t *item_text(const struct reply *reply, const struct part *part)
{
    json_t *arguments = kind_of(reply, part) == ITEM_CUSTOM_CALL ? parse_arguments(part) : NULL;
    json_t *input = json_object_get(arguments, CUSTOM_ARGUMENT);
    json_t *text = json_is_string(input) ? json_incref(input) : string_of_buffer(&part->text);
    json_decref(arguments);
    return text;
}

static json_t *content_part(const struct reply *reply, const struct part *part, bool is_filled)
{
    json_t *text = is_filled ? item_text(reply, part) : json_string("");
    if (part->kind == PART_REASONING)
        return json_pack("{ssso}", "type", "reasoning_text", "text", text);
    return json_pack("{sssos[]so}", "type", "output_text", "text", text, "annotations", "logprobs",
                     logprobs_by_token(reply, reply->choices, part->first_token, is_filled ? part->end_token : 0));
}

static json_t *item_object(const struct reply *reply, const struct part *part, bool is_filled)
{
    bool is_cut = part == latest_part(reply->choices) && reply->choices->reason == FINISH_LENGTH;
    const char *status = !is_filled ? "in_progress" : is_cut ? "incomplete" : "completed";
    json_t *object = json_pack("{soss}", "id", item_id(reply, part), "status", status);
    if (part->kind == PART_CALL) {
        object = with_members(object, json_pack("{sssOssso}", "type", "function_call", "name", part->name, "call_id",
                                                part->id, item_words[kind_of(reply, part)].text_name,
                                                is_filled ? item_text(reply, part) : json_string("")));
        return origin_of(reply, part) ? with_members(object, json_incref(origin_of(reply, part))) : object;
    }
    object = with_members(object, part->kind == PART_TEXT ? json_pack("{ssss}", "type", "message", "role", "assistant")
                                                          : json_pack("{sss[]}", "type", "reasoning", "summary"));
    return with_member(object, "content", is_filled ? json_pack("[o]", content_part(reply, part, true)) : json_array());
}

/* ---- The response ---- */

static json_t *usage_object(const struct usage *usage)
{
    json_int_t input = usage->prompt_tokens, output = usage->completion_tokens;
    return json_pack("{sIsIsIs{sIsi}s{sI}}", "input_tokens", input, "output_tokens", output, "total_tokens",
                     input + output, "input_tokens_details", "cached_tokens", (json_int_t)usage->cached_tokens,
                     "cache_write_tokens", 0, "output_tokens_details", "reasoning_tokens",
                     (json_int_t)usage->reasoning_tokens);
}

/* A response repeats the settings of its request. */
static json_t *settings_object(const struct reply *reply)
{
    json_t *settings = json_pack("{snsnsnsns{s{ss}}s[]ss}", "instructions", "max_output_tokens", "metadata",
                                 "reasoning", "text", "format", "type", "text", "tools", "tool_choice", "auto");
    const char *name;
    json_t *value;
    json_object_foreach (settings, name, value) {
        json_t *given = json_object_get(reply->body, name);
        if (given && !json_is_null(given))
            json_object_set(settings, name, given); /* in place, so it cannot fail */
    }
    const struct request *request = reply->request;
    return with_members(settings, json_pack("{sfsfsbsb}", "temperature", request->sampling.temperature, "top_p",
                                            request->sampling.top_p, "parallel_tool_calls", !request->one_call_at_most,
                                            "store", false));
}

/* With no output, usage or error yet. */
static json_t *response_object(const struct reply *reply, const char *status)
{
    json_t *response = json_pack("{ss+sssIsOsss[]snsnsn}", "id", "resp_", reply->id, "object", "response", "created_at",
                                 (json_int_t)reply->created, "model", reply->model, "status", status, "output", "usage",
                                 "error", "incomplete_details");
    return with_members(response, settings_object(reply));
}

/* ---- Events ---- */

static void send_numbered(struct reply *reply, const char *type, json_t *event, struct buffer *out)
{
    send_event(out, type, with_member(event, "sequence_number", json_integer(reply->n_events++)));
}

static void send_response(struct reply *reply, const char *type, json_t *response, struct buffer *out)
{
    send_numbered(reply, type, json_pack("{so}", "response", response), out);
}

static void send_item(struct reply *reply, const char *type, bool is_filled, struct buffer *out)
{
    json_t *event = json_pack("{sIso}", "output_index", (json_int_t)reply->choices->n_parts - 1, "item",
                              item_object(reply, latest_part(reply->choices), is_filled));
    send_numbered(reply, type, event, out);
}

/* An event within the latest item. */
static void send_within(struct reply *reply, const char *type, json_t *event, struct buffer *out)
{
    const struct part *part = latest_part(reply->choices);
    event = with_members(event, json_pack("{sosI}", "item_id", item_id(reply, part), "output_index",
                                          (json_int_t)reply->choices->n_parts - 1));
    if (part->kind != PART_CALL)
        event = with_member(event, "content_index", json_integer(0));
    send_numbered(reply, type, event, out);
}

static void open_item(struct reply *reply, struct buffer *out)
{
    const struct part *part = latest_part(reply->choices);
    reply->choices->n_tokens_sent = part->first_token;
    send_item(reply, "response.output_item.added", false, out);
    if (part->kind != PART_CALL)
        send_within(reply, "response.content_part.added", json_pack("{so}", "part", content_part(reply, part, false)),
                    out);
}

static void add_to_item(struct reply *reply, const struct event *event, struct buffer *out)
{
    struct choice *choice = reply->choices;
    enum item_kind kind = kind_of(reply, latest_part(choice));
    if (kind == ITEM_CUSTOM_CALL)
        return; /* its text is known only once the arguments can be parsed */
    json_t *delta = json_pack("{ss%}", "delta", event->text, event->length);
    if (kind == ITEM_MESSAGE)
        delta =
            with_member(delta, "logprobs", logprobs_by_token(reply, choice, choice->n_tokens_sent, choice->n_tokens));
    choice->n_tokens_sent = choice->n_tokens;
    send_within(reply, item_words[kind].delta_event, delta, out);
}

static void close_item(struct reply *reply, struct buffer *out)
{
    const struct part *part = latest_part(reply->choices);
    enum item_kind kind = kind_of(reply, part);
    json_t *done = json_pack("{so}", item_words[kind].text_name, item_text(reply, part));
    if (kind == ITEM_MESSAGE)
        done =
            with_member(done, "logprobs", logprobs_by_token(reply, reply->choices, part->first_token, part->end_token));
    if (kind == ITEM_FUNCTION_CALL)
        done = with_member(done, "name", json_incref(part->name));
    if (kind == ITEM_CUSTOM_CALL)
        send_within(reply, item_words[kind].delta_event, json_pack("{so}", "delta", item_text(reply, part)), out);
    send_within(reply, item_words[kind].done_event, done, out);
    if (part->kind != PART_CALL)
        send_within(reply, "response.content_part.done", json_pack("{so}", "part", content_part(reply, part, true)),
                    out);
    send_item(reply, "response.output_item.done", true, out);
}

/* ---- The API ---- */

static bool open_response(const struct service *service, const json_t *json, struct request *request,
                          struct reply **reply, struct fault *fault)
{
    struct field body = field_of_body(json, fault);
    json_t *tool_origins;
    read_response_request(service, body, request, &tool_origins);
    if (!reply_open(service, body, request, reply)) {
        json_decref(tool_origins);
        return false;
    }
    (*reply)->tool_origins = tool_origins;
    return true;
}

static void start(struct reply *reply, const struct usage *usage, struct buffer *out)
{
    (void)usage;
    if (!reply->request->streams)
        return;
    send_response(reply, "response.created", response_object(reply, "in_progress"), out);
    send_response(reply, "response.in_progress", response_object(reply, "in_progress"), out);
}

static void take(struct reply *reply, const struct event *event, struct buffer *out)
{
    reply_narrate(reply, event, &(struct narrator){open_item, add_to_item, close_item}, out);
}

static void finish(struct reply *reply, const struct usage *usage, struct buffer *out)
{
    const struct choice *choice = reply->choices;
    json_t *output = json_array();
    for (size_t i = 0; i < choice->n_parts; i++)
        output = with_item(output, item_object(reply, &choice->parts[i], true));
    bool is_cut = choice->reason == FINISH_LENGTH;
    json_t *response = with_members(response_object(reply, is_cut ? "incomplete" : "completed"),
                                    json_pack("{soso}", "output", output, "usage", usage_object(usage)));
    if (is_cut)
        response = with_member(response, "incomplete_details", json_pack("{ss}", "reason", "max_output_tokens"));
    if (reply->request->streams)
        send_response(reply, is_cut ? "response.incomplete" : "response.completed", response, out);
    else
        send_json(out, response);
}

static void break_off(struct reply *reply, const struct fault *fault, struct buffer *out)
{
    json_t *error = json_pack("{ssso}", "code", "server_error", "message", string_of_text(fault->message));
    send_response(reply, "response.failed", with_member(response_object(reply, "failed"), "error", error), out);
}

const struct api responses_api = {open_response, start, take, finish, break_off, reply_close, PING_COMMENT};
