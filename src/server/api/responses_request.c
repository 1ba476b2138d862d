#include "compose.h"
#include "conversation.h"
#include "responses.h"
#include "settings.h"
#include "tools.h"

/* The name by which the model knows a tool. NULL if it is refused. The default namespace is "functions". */
static json_t *plain_name(struct field space, struct field name)
{
    if (!as_string(required(name)) || !as_string(space) || is_word(space, "functions"))
        return json_incref(as_string(name));
    return checked(name, json_sprintf("%s__%s", json_string_value(space.json), json_string_value(name.json)));
}

/* ---- Input ---- */

static void read_message(struct conversation *conversation, struct field message)
{
    struct field role = required(member(message, "role"));
    if (!expect_word(role, WORDS("system", "developer", "user", "assistant")))
        return;
    conversation_turn_to(conversation, json_string_value(role.json));
    conversation_add_content(conversation, required(member(message, "content")));
}

/* Between Codex's agents. What it calls encrypted is a call's argument, which here is just as the model wrote it. */
static void read_agent_message(struct conversation *conversation, struct field message)
{
    struct field content = required(member(message, "content"));
    conversation_turn_to(conversation, "user");
    for (size_t i = 0; i < count_items(content); i++) {
        struct field part = item(content, i);
        conversation_add_text(conversation, required(either(member(part, "text"), member(part, "encrypted_content"))));
    }
}

static void read_reasoning(struct conversation *conversation, struct field reasoning)
{
    struct field content = member(reasoning, "content");
    struct field parts = count_items(content) > 0 ? content : member(reasoning, "summary");
    for (size_t i = 0; i < count_items(parts); i++) {
        conversation_turn_to(conversation, "assistant");
        conversation_add_reasoning(conversation, member(item(parts, i), "text"));
    }
}

static void read_call(struct conversation *conversation, struct field call, bool is_custom)
{
    struct field arguments = member(call, is_custom ? "input" : "arguments");
    json_t *name = plain_name(member(call, "namespace"), member(call, "name")), *wrapped = NULL;
    if (is_custom)
        arguments.json = wrapped = checked(call, json_pack("{sO}", CUSTOM_ARGUMENT, as_string(required(arguments))));
    conversation_turn_to(conversation, "assistant");
    conversation_add_call(conversation, member(call, "call_id"), name, arguments);
    json_decref(name);
    json_decref(wrapped);
}

static void read_item(struct conversation *conversation, struct field entry)
{
    struct field type = member(entry, "type");
    expect_word(type, WORDS("message", "reasoning", "function_call", "function_call_output", "custom_tool_call",
                            "custom_tool_call_output", "agent_message", "additional_tools"));
    if (is_word(type, "reasoning"))
        read_reasoning(conversation, entry);
    else if (is_among(type, WORDS("function_call", "custom_tool_call")))
        read_call(conversation, entry, is_word(type, "custom_tool_call"));
    else if (is_among(type, WORDS("function_call_output", "custom_tool_call_output")))
        conversation_add_result(conversation, member(entry, "call_id"), member(entry, "output"));
    else if (is_word(type, "agent_message"))
        read_agent_message(conversation, entry);
    else if (!is_word(type, "additional_tools"))
        read_message(conversation, entry);
}

static json_t *read_input(struct field body)
{
    struct field instructions = member(body, "instructions"), input = required(member(body, "input"));
    struct conversation conversation = conversation_open(input);
    if (json_string_length(as_string(instructions)) > 0) {
        conversation_begin(&conversation, "system");
        conversation_add_text(&conversation, instructions);
    }
    if (json_is_string(input.json)) {
        conversation_begin(&conversation, "user");
        conversation_add_text(&conversation, input);
    } else {
        for (size_t i = 0; i < count_items(input); i++)
            read_item(&conversation, item(input, i));
    }
    return conversation_end(&conversation);
}

/* ---- Tools ---- */

/* Passes over the tools that OpenAI itself would run. */
static void read_tool(struct field tool, struct field space, struct request *request, json_t **origins)
{
    struct field type = required(member(tool, "type"));
    bool is_custom = is_word(type, "custom");
    if (!as_string(type) || (!is_custom && !is_word(type, "function")))
        return;
    json_t *name = plain_name(space, member(tool, "name"));
    json_t *parameters = is_custom
                             ? checked(tool, json_pack("{sss{s{ss}}s[s]}", "type", "object", "properties",
                                                       CUSTOM_ARGUMENT, "type", "string", "required", CUSTOM_ARGUMENT))
                             : json_incref(member(tool, "parameters").json);
    add_tool(tool, name, parameters, request);
    json_t *origin = json_pack("{sssOsO*}", "type", is_custom ? "custom_tool_call" : "function_call", "name",
                               member(tool, "name").json, "namespace", space.json);
    *origins = checked(tool, with_member(*origins, json_string_value(name), origin));
    json_decref(name);
    json_decref(parameters);
}

static void read_tool_list(struct field tools, struct request *request, json_t **origins)
{
    for (size_t i = 0; i < count_items(tools); i++) {
        struct field tool = item(tools, i), inner = member(tool, "tools");
        if (is_word(member(tool, "type"), "namespace"))
            for (size_t j = 0; j < count_items(inner); j++)
                read_tool(item(inner, j), required(member(tool, "name")), request, origins);
        else
            read_tool(tool, (struct field){.fault = tools.fault}, request, origins);
    }
}

static json_t *name_of_choice(struct field choice)
{
    expect_word(required(member(choice, "type")), WORDS("function", "custom"));
    return plain_name(member(choice, "namespace"), member(choice, "name"));
}

static void read_tools(struct field body, struct request *request, json_t **origins)
{
    struct field input = member(body, "input");
    read_tool_list(member(body, "tools"), request, origins);
    for (size_t i = 0; json_is_array(input.json) && i < count_items(input); i++)
        if (is_word(member(item(input, i), "type"), "additional_tools"))
            read_tool_list(member(item(input, i), "tools"), request, origins);
    read_tool_choice(body, name_of_choice, request);
}

/* ---- The rest ---- */

static void read_logprobs(struct field body, ingot_sampler_options *sampling)
{
    struct field include = member(body, "include");
    sampling->top_logprobs = as_integer(member(body, "top_logprobs"), 0, INGOT_MAX_TOP_LOGPROBS, 0);
    sampling->wants_logprobs = sampling->top_logprobs > 0;
    for (size_t i = 0; i < count_items(include); i++)
        sampling->wants_logprobs |= is_word(item(include, i), "message.output_text.logprobs");
}

void read_response_request(const struct service *service, struct field body, struct request *request,
                           json_t **tool_origins)
{
    read_settings(service, body, request);
    refuse_unsupported(body, WORDS("previous_response_id", "conversation", "prompt", "background", "moderation"));
    request->messages = read_input(body);
    *tool_origins = checked(body, json_object());
    read_tools(body, request, tool_origins);
    read_max_tokens(member(body, "max_output_tokens"), request);
    read_stops(member(body, "stop"), request);
    read_logprobs(body, &request->sampling);
    struct field format = member(member(body, "text"), "format");
    read_format(format, member(format, "schema"), request);
    request->reasoning_effort = json_incref(as_string(member(member(body, "reasoning"), "effort")));
}
