#include "conversation.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "compose.h"

struct conversation conversation_open(struct field source)
{
    return (struct conversation){.source = source, .messages = json_array()};
}

static void set(struct conversation *conversation, const char *name, json_t *value)
{
    conversation->message = with_member(conversation->message, name, value);
}

static void end_message(struct conversation *conversation)
{
    if (!conversation->role)
        return;
    /* Some templates know a message of calls by its having no content. */
    if (conversation->text.length > 0 || conversation->text.has_failed ||
        !json_object_get(conversation->message, "tool_calls"))
        set(conversation, "content", string_of_buffer(&conversation->text));
    if (conversation->reasoning.length > 0 || conversation->reasoning.has_failed)
        set(conversation, "reasoning_content", string_of_buffer(&conversation->reasoning));
    conversation->messages = with_item(conversation->messages, conversation->message);
    conversation->text.length = conversation->reasoning.length = 0;
}

json_t *conversation_end(struct conversation *conversation)
{
    if (!conversation->role)
        reject(conversation->source, "must hold at least one message");
    end_message(conversation);
    free(conversation->text.bytes);
    free(conversation->reasoning.bytes);
    return checked(conversation->source, conversation->messages);
}

void conversation_begin(struct conversation *conversation, const char *role)
{
    end_message(conversation);
    conversation->role = role;
    conversation->message = json_pack("{ss}", "role", role);
}

static bool is_turn_of(const struct conversation *conversation, const char *role)
{
    return conversation->role && strcmp(conversation->role, role) == 0;
}

void conversation_turn_to(struct conversation *conversation, const char *role)
{
    if (!is_turn_of(conversation, role))
        conversation_begin(conversation, role);
}

void conversation_set(struct conversation *conversation, const char *name, struct field string)
{
    if (as_string(string))
        set(conversation, name, json_incref(string.json));
}

static void add_line(struct buffer *buffer, const char *text, size_t length)
{
    if (length > 0 && buffer->length > 0)
        buffer_add_text(buffer, "\n");
    buffer_add(buffer, text, length);
}

static void join(struct buffer *buffer, struct field string)
{
    add_line(buffer, json_string_value(string.json), json_string_length(as_string(string)));
}

void conversation_add_text(struct conversation *conversation, struct field string)
{
    join(&conversation->text, string);
}

void conversation_add_reasoning(struct conversation *conversation, struct field string)
{
    join(&conversation->reasoning, string);
}

static void add_part(struct conversation *conversation, struct field part)
{
    struct field type = required(member(part, "type"));
    expect_word(type, WORDS("text", "input_text", "output_text", "refusal"));
    conversation_add_text(conversation, required(member(part, is_word(type, "refusal") ? "refusal" : "text")));
}

void conversation_add_content(struct conversation *conversation, struct field content)
{
    if (json_is_string(content.json)) {
        conversation_add_text(conversation, content);
        return;
    }
    if (content.json && !json_is_array(content.json))
        reject(content, "must be a string or an array");
    for (size_t i = 0; i < count_items(content); i++)
        add_part(conversation, item(content, i));
}

/* An agent whose tool has read an image keeps it in its history, so to refuse it would refuse every later turn. */
static void add_part_of_result(struct conversation *conversation, struct field part)
{
    static const char note[] = "[An image or file was left out here: this model reads only text.]";
    struct field type = member(part, "type");
    if (is_among(type, WORDS("image", "image_url", "input_image", "document", "file", "input_file")))
        add_line(&conversation->text, note, sizeof note - 1);
    else if (is_word(type, "tool_reference")) /* what a search for tools has found */
        conversation_add_text(conversation, required(member(part, "tool_name")));
    else
        add_part(conversation, part);
}

void conversation_add_result(struct conversation *conversation, struct field call_id, struct field content)
{
    conversation_begin(conversation, "tool");
    conversation_set(conversation, "tool_call_id", call_id);
    if (!json_is_array(content.json))
        conversation_add_content(conversation, content);
    else
        for (size_t i = 0; i < count_items(content); i++)
            add_part_of_result(conversation, item(content, i));
}

static json_t *arguments_as_string(struct field arguments)
{
    if (!json_is_object(arguments.json))
        return as_string(arguments) ? json_incref(arguments.json) : json_string("{}");
    struct buffer text = {0};
    buffer_add_json(&text, arguments.json, JSON_REAL_PRECISION(DBL_DIG)); /* so that 0.1 stays 0.1 */
    json_t *string = string_of_buffer(&text);
    free(text.bytes);
    return string;
}

void conversation_add_call(struct conversation *conversation, struct field id, json_t *name, struct field arguments)
{
    json_t *call = json_pack("{sO*sss{sOso}}", "id", as_string(id), "type", "function", "function", "name", name,
                             "arguments", arguments_as_string(arguments));
    json_t *calls = json_object_get(conversation->message, "tool_calls");
    set(conversation, "tool_calls", with_item(calls ? json_incref(calls) : json_array(), call));
}

bool conversation_can_continue(const struct conversation *conversation)
{
    return is_turn_of(conversation, "assistant") && !json_object_get(conversation->message, "tool_calls");
}
