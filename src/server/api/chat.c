/* OpenAI's /v1/chat/completions. */
#include "choices.h"
#include "compose.h"
#include "conversation.h"
#include "settings.h"
#include "tools.h"

/* ---- The request ---- */

/* The `function` of a tool, of a call or of a choice of tool. */
static struct field function_of(struct field holder)
{
    expect_word(member(holder, "type"), WORDS("function"));
    return required(member(holder, "function"));
}

static json_t *name_of(struct field function)
{
    return as_string(required(member(function, "name")));
}

static void read_message(struct conversation *conversation, struct field message)
{
    struct field role = required(member(message, "role"));
    if (!expect_word(role, WORDS("system", "developer", "user", "assistant", "tool")))
        return;
    struct field content = member(message, "content"), calls = member(message, "tool_calls");
    if (is_word(role, "tool")) {
        conversation_add_result(conversation, member(message, "tool_call_id"), content);
    } else {
        conversation_begin(conversation, json_string_value(role.json));
        conversation_add_content(conversation, is_word(role, "user") ? required(content)
                                                                     : either(content, member(message, "refusal")));
    }
    refuse_unsupported(message, WORDS("audio", "function_call"));
    conversation_set(conversation, "name", member(message, "name"));
    conversation_add_reasoning(conversation,
                               either(member(message, "reasoning_content"), member(message, "reasoning")));
    for (size_t i = 0; i < count_items(calls); i++) {
        struct field call = item(calls, i), function = function_of(call);
        conversation_add_call(conversation, member(call, "id"), name_of(function), member(function, "arguments"));
    }
}

static void read_messages(struct field body, struct request *request)
{
    struct field messages = required(member(body, "messages")), continues = member(body, "continue_final_message");
    struct conversation conversation = conversation_open(messages);
    for (size_t i = 0; i < count_items(messages); i++)
        read_message(&conversation, item(messages, i));
    request->continues_last_message = as_flag(continues, false);
    if (request->continues_last_message && !conversation_can_continue(&conversation))
        reject(continues, "needs a last message that is the assistant's, and has no calls");
    request->messages = conversation_end(&conversation);
}

static json_t *name_of_choice(struct field choice)
{
    return json_incref(name_of(function_of(choice)));
}

static void read_tools(struct field body, struct request *request)
{
    struct field tools = member(body, "tools");
    for (size_t i = 0; i < count_items(tools); i++) {
        struct field tool = item(tools, i), type = member(tool, "type");
        if (as_string(type) && !is_among(type, WORDS("function", "custom")))
            continue; /* one that OpenAI itself would run */
        struct field function = function_of(tool);
        add_tool(function, name_of(function), member(function, "parameters").json, request);
    }
    read_tool_choice(body, name_of_choice, request);
}

static void read_logprobs(struct field body, ingot_sampler_options *sampling)
{
    struct field top = member(body, "top_logprobs");
    sampling->wants_logprobs = as_flag(member(body, "logprobs"), false);
    sampling->top_logprobs = as_integer(top, 0, INGOT_MAX_TOP_LOGPROBS, 0);
    if (sampling->top_logprobs > 0 && !sampling->wants_logprobs)
        reject(top, "needs logprobs to be true");
}

/* ---- The reply ---- */

static json_t *call_object(const struct part *call)
{
    return json_pack("{sssss{sOso}}", "id", call->id, "type", "function", "function", "name", call->name, "arguments",
                     string_of_buffer(&call->text));
}

static bool has_part(const struct choice *choice, enum part_kind kind)
{
    for (size_t i = 0; i < choice->n_parts; i++)
        if (choice->parts[i].kind == kind)
            return true;
    return false;
}

static json_t *whole_message(const struct choice *choice)
{
    bool has_only_calls = choice->n_calls > 0 && !has_part(choice, PART_TEXT);
    json_t *message = json_pack("{sssosn}", "role", "assistant", "content",
                                has_only_calls ? json_null() : joined_text(choice, PART_TEXT), "refusal");
    if (has_part(choice, PART_REASONING))
        message = with_member(message, "reasoning_content", joined_text(choice, PART_REASONING));
    if (choice->n_calls > 0) {
        json_t *calls = json_array();
        for (size_t i = 0; i < choice->n_parts; i++)
            if (choice->parts[i].kind == PART_CALL)
                calls = with_item(calls, call_object(&choice->parts[i]));
        message = with_member(message, "tool_calls", calls);
    }
    return json_pack("{so}", "message", message);
}

static json_t *opening_delta(void)
{
    return json_pack("{s{ssss}}", "delta", "role", "assistant", "content", "");
}

static json_t *call_delta(const struct choice *choice, json_t *call)
{
    return json_pack("{s{s[o]}}", "delta", "tool_calls", with_member(call, "index", json_integer(choice->n_calls - 1)));
}

static json_t *delta(const struct choice *choice, const struct event *event)
{
    switch (event->kind) {
    case EVENT_REASONING:
        return json_pack("{s{ss%}}", "delta", "reasoning_content", event->text, event->length);
    case EVENT_TEXT:
        return json_pack("{s{ss%}}", "delta", "content", event->text, event->length);
    case EVENT_CALL:
        return call_delta(choice, call_object(latest_part(choice)));
    case EVENT_ARGUMENTS:
        return call_delta(choice, json_pack("{s{ss%}}", "function", "arguments", event->text, event->length));
    default:
        return json_pack("{s{}}", "delta");
    }
}

static json_t *content_logprobs(const struct reply *reply, const struct choice *choice, size_t first, size_t end)
{
    return json_pack("{sosn}", "content", logprobs_by_token(reply, choice, first, end), "refusal");
}

static const struct choice_format format = {
    .id_prefix = "chatcmpl-",
    .whole_type = "chat.completion",
    .chunk_type = "chat.completion.chunk",
    .whole = whole_message,
    .addition = delta,
    .logprobs = content_logprobs,
    .opening = opening_delta,
};

static bool open_chat(const struct service *service, const json_t *json, struct request *request, struct reply **reply,
                      struct fault *fault)
{
    struct field body = field_of_body(json, fault), modalities = member(body, "modalities");
    read_settings(service, body, request);
    refuse_unsupported(body, WORDS("audio", "functions", "echo", "moderation"));
    for (size_t i = 0; i < count_items(modalities); i++)
        expect_word(item(modalities, i), WORDS("text"));
    read_messages(body, request);
    read_tools(body, request);
    read_logprobs(body, &request->sampling);
    request->reasoning_effort = json_incref(as_string(member(body, "reasoning_effort")));
    return choices_open(service, body, &format, request, reply);
}

const struct api chat_api = {
    open_chat, choices_start, choices_take, choices_finish, choices_break_off, reply_close, PING_COMMENT,
};
