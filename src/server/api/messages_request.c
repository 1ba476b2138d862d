#include <string.h>

#include "compose.h"
#include "conversation.h"
#include "messages.h"
#include "settings.h"
#include "tools.h"

static bool is_tool_change(struct field block)
{
    return is_among(member(block, "type"), WORDS("tool_addition", "tool_removal"));
}

/* ---- Messages ---- */

/* Claude Code starts its system prompt with a line that is meant for Anthropic's billing. Whenever that changed, no
 * cached token after it could be used again. */
static bool is_billing_line(const json_t *string)
{
    static const char start[] = "x-anthropic-billing-header:";
    const char *text = json_string_value(string);
    return text && strncmp(text, start, sizeof start - 1) == 0 && !strchr(text, '\n');
}

static void read_system_text(struct conversation *conversation, struct field text)
{
    if (json_string_length(as_string(text)) == 0 || is_billing_line(text.json))
        return;
    conversation_turn_to(conversation, "system");
    conversation_add_text(conversation, text);
}

static void read_system(struct conversation *conversation, struct field system)
{
    if (!json_is_array(system.json)) {
        read_system_text(conversation, system);
        return;
    }
    for (size_t i = 0; i < count_items(system); i++) {
        expect_word(member(item(system, i), "type"), WORDS("text"));
        read_system_text(conversation, required(member(item(system, i), "text")));
    }
}

static void read_block(struct conversation *conversation, const char *role, struct field block)
{
    struct field type = required(member(block, "type"));
    if (strcmp(role, "assistant") == 0)
        expect_word(type, WORDS("text", "thinking", "redacted_thinking", "tool_use"));
    else
        expect_word(type, WORDS("text", "tool_result"));
    if (is_word(type, "tool_result")) {
        conversation_add_result(conversation, required(member(block, "tool_use_id")), member(block, "content"));
        return;
    }
    conversation_turn_to(conversation, role);
    if (is_word(type, "text"))
        conversation_add_text(conversation, required(member(block, "text")));
    else if (is_word(type, "thinking"))
        conversation_add_reasoning(conversation, required(member(block, "thinking")));
    else if (is_word(type, "tool_use"))
        conversation_add_call(conversation, member(block, "id"), as_string(required(member(block, "name"))),
                              member(block, "input"));
}

static void read_message(struct conversation *conversation, struct field message)
{
    struct field role = required(member(message, "role")), content = required(member(message, "content"));
    if (!expect_word(role, WORDS("user", "assistant", "system")))
        return;
    if (json_array_size(content.json) == 0) {
        conversation_turn_to(conversation, json_string_value(role.json));
        conversation_add_content(conversation, content);
        return;
    }
    for (size_t i = 0; i < count_items(content); i++)
        if (!is_tool_change(item(content, i)))
            read_block(conversation, json_string_value(role.json), item(content, i));
}

static void read_messages(struct field body, struct request *request)
{
    struct field messages = required(member(body, "messages"));
    struct conversation conversation = conversation_open(messages);
    read_system(&conversation, member(body, "system"));
    if (count_items(messages) == 0)
        reject(messages, "must hold at least one message");
    for (size_t i = 0; i < count_items(messages); i++)
        read_message(&conversation, item(messages, i));
    request->continues_last_message = conversation_can_continue(&conversation);
    request->messages = conversation_end(&conversation);
}

/* ---- Tools ---- */

static void read_tool(struct field tool, struct request *request)
{
    struct field type = member(tool, "type");
    if (!as_string(type) || is_word(type, "custom")) /* the others are Anthropic's own, and have no schema */
        add_tool(tool, as_string(required(member(tool, "name"))), member(tool, "input_schema").json, request);
}

static void read_tool_change(struct field block, json_t *declared, struct request *request)
{
    struct field tool = required(member(block, "tool"));
    json_t *name = as_string(member(tool, "name"));
    if (is_word(member(block, "type"), "tool_removal")) {
        remove_tool(name, request);
        return;
    }
    struct field definition = member(tool, "definition");
    if (!definition.json)
        definition.json = json_object_get(declared, json_string_value(name));
    if (definition.json)
        read_tool(definition, request);
}

/* Those that are offered by the end of the conversation. */
static void read_tools(struct field body, struct request *request)
{
    struct field tools = member(body, "tools"), messages = member(body, "messages");
    json_t *declared = json_object();
    for (size_t i = 0; i < count_items(tools); i++) {
        struct field tool = item(tools, i), name = member(tool, "name");
        read_tool(tool, request);
        if (as_string(name))
            declared = checked(tool, with_member(declared, json_string_value(name.json), json_incref(tool.json)));
    }
    for (size_t i = 0; i < count_items(messages); i++) {
        struct field content = member(item(messages, i), "content");
        for (size_t j = 0; json_is_array(content.json) && j < count_items(content); j++)
            if (is_tool_change(item(content, j)))
                read_tool_change(item(content, j), declared, request);
    }
    json_decref(declared);
}

static void read_choice_of_tool(struct field choice, struct request *request)
{
    if (!choice.json)
        return;
    struct field type = required(member(choice, "type"));
    expect_word(type, WORDS("auto", "any", "tool", "none"));
    if (is_word(type, "tool"))
        require_call(choice, as_string(required(member(choice, "name"))), request);
    else if (is_word(type, "any"))
        require_call(choice, NULL, request);
    else if (is_word(type, "none"))
        request->tool_choice = TOOLS_NONE;
    request->one_call_at_most = as_flag(member(choice, "disable_parallel_tool_use"), false);
}

/* ---- The rest ---- */

/* A template knows nothing of budgets, so one only chooses among the efforts. */
static json_t *read_effort(struct field thinking, struct field effort)
{
    enum { MEDIUM_BUDGET = 4096, HIGH_BUDGET = 16384 };
    struct field type = member(thinking, "type");
    as_string(type);
    if (is_word(type, "disabled"))
        return checked(thinking, json_string("none"));
    if (as_string(effort) || !is_word(type, "enabled"))
        return json_incref(as_string(effort));
    int64_t budget = as_integer(member(thinking, "budget_tokens"), 0, INT64_MAX, MEDIUM_BUDGET);
    return checked(thinking, json_string(budget < MEDIUM_BUDGET ? "low" : budget < HIGH_BUDGET ? "medium" : "high"));
}

void read_message_request(const struct service *service, struct field body, struct request *request)
{
    read_settings(service, body, request);
    read_messages(body, request);
    read_tools(body, request);
    read_choice_of_tool(member(body, "tool_choice"), request);
    read_max_tokens(member(body, "max_tokens"), request);
    read_stops(member(body, "stop_sequences"), request);
    struct field output = member(body, "output_config");
    struct field format = either(member(output, "format"), member(body, "output_format"));
    read_format(format, member(format, "schema"), request);
    request->reasoning_effort = read_effort(member(body, "thinking"), member(output, "effort"));
}
