#include "messages.h"

#include "compose.h"
#include "generation.h"

/* ---- The message ---- */

static json_t *block_object(const struct part *part, bool is_filled)
{
    if (part->kind == PART_CALL)
        return json_pack("{sssssOso}", "type", "tool_use", "id", part->id, "name", part->name, "input",
                         is_filled ? parse_arguments(part) : json_object());
    json_t *text = is_filled ? string_of_buffer(&part->text) : json_string("");
    if (part->kind == PART_REASONING)
        return json_pack("{sssoss}", "type", "thinking", "thinking", text, "signature", "");
    return json_pack("{ssso}", "type", "text", "text", text);
}

/* Here the input tokens are only those that were not cached. */
static json_t *usage_object(const struct usage *usage)
{
    json_int_t cached = usage->cached_tokens;
    return json_pack("{sIsIsisIs{sI}}", "input_tokens", (json_int_t)usage->prompt_tokens - cached,
                     "cache_read_input_tokens", cached, "cache_creation_input_tokens", 0, "output_tokens",
                     (json_int_t)usage->completion_tokens, "output_tokens_details", "thinking_tokens",
                     (json_int_t)usage->reasoning_tokens);
}

static json_t *stop_object(const struct reply *reply, const struct usage *usage)
{
    static const char *const reasons[] = {[FINISH_END] = "end_turn",
                                          [FINISH_STOP_STRING] = "stop_sequence",
                                          [FINISH_LENGTH] = "max_tokens",
                                          [FINISH_TOOL_CALLS] = "tool_use"};
    const struct choice *choice = reply->choices;
    bool is_context_full = choice->reason == FINISH_LENGTH && usage->completion_tokens < reply->request->max_tokens;
    return json_pack("{sssO?}", "stop_reason",
                     is_context_full ? "model_context_window_exceeded" : reasons[choice->reason], "stop_sequence",
                     choice->stop);
}

/* With the content so far, and no reason to stop yet. */
static json_t *message_object(const struct reply *reply, const struct usage *usage)
{
    json_t *content = json_array();
    for (size_t i = 0; i < reply->choices->n_parts; i++)
        content = with_item(content, block_object(&reply->choices->parts[i], true));
    return json_pack("{ss+sssssOsosnsnso}", "id", "msg_", reply->id, "type", "message", "role", "assistant", "model",
                     reply->model, "content", content, "stop_reason", "stop_sequence", "usage", usage_object(usage));
}

/* ---- Events ---- */

/* An event of the latest block. */
static void send_within(const struct reply *reply, const char *type, json_t *event, struct buffer *out)
{
    send_event(out, type, with_member(event, "index", json_integer(reply->choices->n_parts - 1)));
}

static void open_block(struct reply *reply, struct buffer *out)
{
    json_t *block = block_object(latest_part(reply->choices), false);
    send_within(reply, "content_block_start", json_pack("{so}", "content_block", block), out);
}

static void add_to_block(struct reply *reply, const struct event *event, struct buffer *out)
{
    static const struct delta_words {
        const char *type, *text_name;
    } deltas[] = {[PART_REASONING] = {"thinking_delta", "thinking"},
                  [PART_TEXT] = {"text_delta", "text"},
                  [PART_CALL] = {"input_json_delta", "partial_json"}};
    struct delta_words words = deltas[latest_part(reply->choices)->kind];
    json_t *delta = json_pack("{s{ssss%}}", "delta", "type", words.type, words.text_name, event->text, event->length);
    send_within(reply, "content_block_delta", delta, out);
}

static void close_block(struct reply *reply, struct buffer *out)
{
    send_within(reply, "content_block_stop", json_object(), out);
}

/* ---- The API ---- */

static bool open_message(const struct service *service, const json_t *json, struct request *request,
                         struct reply **reply, struct fault *fault)
{
    struct field body = field_of_body(json, fault);
    read_message_request(service, body, request);
    return reply_open(service, body, request, reply);
}

static void start(struct reply *reply, const struct usage *usage, struct buffer *out)
{
    if (reply->request->streams)
        send_event(out, "message_start", json_pack("{so}", "message", message_object(reply, usage)));
}

static void take(struct reply *reply, const struct event *event, struct buffer *out)
{
    reply_narrate(reply, event, &(struct narrator){open_block, add_to_block, close_block}, out);
}

static void finish(struct reply *reply, const struct usage *usage, struct buffer *out)
{
    json_t *stop = stop_object(reply, usage);
    if (!reply->request->streams) {
        send_json(out, with_members(message_object(reply, usage), stop));
        return;
    }
    send_event(out, "message_delta", json_pack("{soso}", "delta", stop, "usage", usage_object(usage)));
    send_event(out, "message_stop", json_object());
}

static void break_off(struct reply *reply, const struct fault *fault, struct buffer *out)
{
    (void)reply;
    send_event(out, "error", anthropic_error(fault));
}

const struct api messages_api = {
    open_message, start, take, finish, break_off, reply_close, "event: ping\ndata: {\"type\":\"ping\"}\n\n",
};

json_t *count_message_tokens(const struct service *service, const json_t *json, struct fault *fault)
{
    struct field body = field_of_body(json, fault);
    struct request request = {0};
    ingot_tokens tokens = {0};
    json_t *count = NULL;
    read_message_request(service, body, &request);
    if (is_sound(body) && request_encode(service, &request, &tokens, fault))
        count = checked(body, json_pack("{sI}", "input_tokens", (json_int_t)tokens.count));
    ingot_tokens_free(&tokens);
    request_free(&request);
    return count;
}
