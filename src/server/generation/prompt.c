#include "prompt.h"

#include <stdlib.h>
#include <string.h>

#include "generation.h"
#include "transcript.h"

/* Most calls are shorter, and so are sent whole or as text. */
enum { STREAMING_PATIENCE = 128 };

struct writer {
    const struct service *service;
    const struct request *request;
    struct prompt *prompt;
    json_t *chat; /* what the template is given */
    bool has_failed;
};

static void set(struct writer *writer, json_t *object, const char *key, json_t *value)
{
    writer->has_failed |= json_object_set_new(object, key, value) != 0;
}

static bool is_word(const json_t *string, const char *word)
{
    return json_is_string(string) && strcmp(json_string_value(string), word) == 0;
}

static bool offers_tools(const struct request *request)
{
    return json_array_size(request->tools) > 0 && request->tool_choice != TOOLS_NONE;
}

/* ---- The conversation ---- */

/* The service's, then those that stand for the effort, and then the request's own. */
static void set_variables(struct writer *writer)
{
    const struct dialect *dialect = writer->service->dialect;
    const char *defaults = writer->service->template_kwargs;
    const json_t *effort = writer->request->reasoning_effort;
    json_t *variables = defaults ? json_loads(defaults, 0, NULL) : json_object();
    if (effort && dialect->thinking_switch)
        set(writer, variables, dialect->thinking_switch, json_boolean(!is_word(effort, "none")));
    for (size_t i = 0; i < EFFORT_COUNT; i++)
        if (is_word(effort, effort_names[i]) && dialect->efforts[i])
            set(writer, variables, "reasoning_effort", json_string(dialect->efforts[i]));
    if (writer->request->template_kwargs)
        writer->has_failed |= json_object_update(variables, writer->request->template_kwargs) != 0;
    set(writer, writer->chat, "chat_template_kwargs", variables);
}

static void set_conversation(struct writer *writer, bool spells_calls)
{
    const struct dialect *dialect = writer->service->dialect;
    const struct request *request = writer->request;
    json_t *tools = offers_tools(request) ? request->tools : NULL;
    struct transcript_options options = {
        .n_messages = json_array_size(request->messages) - request->continues_last_message,
        .spells_calls = spells_calls,
        .tools = spells_calls ? tools : NULL,
    };
    if (tools && request->schema && request->tool_choice == TOOLS_AUTO)
        options.instructions = "Reply with JSON alone: either your answer or, to call a function, "
                               "{\"name\": <function-name>, \"parameters\": <json-object>} with no tags around it.";
    set(writer, writer->chat, "messages", transcript_of(dialect, request->messages, &options));
    if (tools && !spells_calls)
        set(writer, writer->chat, "tools", json_incref(tools));
    else
        set(writer, writer->chat, "tools", dialect->wants_tools ? json_array() : json_null());
    writer->prompt->parsing.format = !tools ? NULL : spells_calls ? &call_formats[FORMAT_HERMES] : dialect->format;
}

static bool ends_with(const char *text, size_t length, const char *tag)
{
    while (length > 0 && is_blank(text[length - 1]))
        length--;
    return length >= strlen(tag) && memcmp(text + length - strlen(tag), tag, strlen(tag)) == 0;
}

/* Renders the conversation, to see whether the template takes it and where it leaves the reasoning. */
static bool try_conversation(struct writer *writer, bool spells_calls, struct fault *fault)
{
    set_conversation(writer, spells_calls);
    char *chat = writer->has_failed ? NULL : json_dumps(writer->chat, JSON_COMPACT), *text;
    if (!chat)
        return fail_no_memory(fault);
    size_t length;
    ingot_error err;
    ingot_status status =
        ingot_template_render(writer->service->chat_template, chat, strlen(chat), &text, &length, &err);
    if (status == INGOT_OK && writer->service->dialect->reasons && !ends_with(text, length, REASONING_END))
        writer->prompt->parsing.reasoning =
            ends_with(text, length, REASONING_START) ? REASONING_OPEN : REASONING_POSSIBLE;
    free(text);
    free(chat);
    return succeeded(status, &err, "messages", fault);
}

/* A template that knows tools may still fail at an unusual one. */
static bool write_conversation(struct writer *writer, struct fault *fault)
{
    const struct dialect *dialect = writer->service->dialect;
    bool writes_calls = dialect->format && (offers_tools(writer->request) || dialect->shows_calls_without_tools);
    return try_conversation(writer, !writes_calls, fault) ||
           (writes_calls && is_about_form(fault) && try_conversation(writer, true, fault));
}

/* ---- The start of the answer ---- */

static void add_piece(struct writer *writer, json_t *piece)
{
    writer->has_failed |= json_array_append_new(json_object_get(writer->chat, "answer_start"), piece) != 0;
}

static void add_markup(struct writer *writer, const char *markup)
{
    add_piece(writer, json_pack("{ss}", "markup", markup));
}

static void rule_out_reasoning(struct writer *writer)
{
    if (writer->prompt->parsing.reasoning == REASONING_OPEN)
        add_markup(writer, "\n" REASONING_END "\n\n");
    writer->prompt->parsing.reasoning = REASONING_NONE;
}

static bool continue_message(struct writer *writer, struct fault *fault)
{
    const json_t *messages = writer->request->messages;
    const json_t *message = json_array_get(messages, json_array_size(messages) - 1);
    struct parser_options *parsing = &writer->prompt->parsing;
    if (json_array_size(json_object_get(message, "tool_calls")) > 0)
        return refuse(fault, "messages", "the last message has tool calls, and so cannot be continued");

    json_t *reasoning = json_object_get(message, "reasoning_content");
    if (json_string_length(reasoning) > 0 && parsing->reasoning != REASONING_NONE) {
        add_markup(writer, parsing->reasoning == REASONING_OPEN ? "" : REASONING_START "\n");
        add_piece(writer, json_incref(reasoning));
        parsing->reasoning = REASONING_OPEN;
        parsing->is_continuation = true;
    }
    struct buffer content = {0};
    add_content(&content, json_object_get(message, "content"));
    if (content.length > 0) {
        rule_out_reasoning(writer);
        add_piece(writer, json_stringn(content.bytes, content.length));
        parsing->is_continuation = true;
    }
    writer->has_failed |= content.has_failed;
    free(content.bytes);
    return content.length == 0 || !writer->request->schema ||
           refuse(fault, "messages", "an answer that is bound to a schema cannot continue the last message");
}

static void add_to_call(struct writer *writer, const char *markup)
{
    add_markup(writer, markup);
    buffer_add_text(&writer->prompt->call_start, markup);
}

/* Writes as much of the call as is certain, and binds the rest if that is JSON. */
static void open_call(struct writer *writer)
{
    struct prompt *prompt = writer->prompt;
    const struct call_format *format = prompt->parsing.format;
    rule_out_reasoning(writer);
    prompt->parsing.is_continuation = false;
    if (json_object_size(prompt->parsing.tools) == 1) {
        const char *name = json_object_iter_key(json_object_iter(prompt->parsing.tools));
        add_to_call(writer, format->before_name);
        add_piece(writer, json_string(name));
        buffer_add_text(&prompt->call_start, name);
        add_to_call(writer, format->after_name);
        prompt->binding = format->has_json_arguments ? BIND_ARGUMENTS : BIND_NOTHING;
    } else {
        add_to_call(writer, format->before_envelope ? format->before_envelope : format->before_name);
        prompt->binding = format->before_envelope ? BIND_CALL : BIND_NOTHING;
    }
    if (prompt->binding != BIND_NOTHING)
        prompt->parsing.patience = 0;
    writer->has_failed |= prompt->call_start.has_failed;
}

/* In some format, any other would end early. */
static bool is_plain_name(const json_t *name)
{
    size_t length = json_string_length(name);
    return length <= MAX_NAME && strcspn(json_string_value(name), "\"\\>\n") == length;
}

static bool list_tools(struct writer *writer, struct fault *fault)
{
    const struct request *request = writer->request;
    struct parser_options *parsing = &writer->prompt->parsing;
    const json_t *required = request->tool_choice == TOOLS_REQUIRED ? request->required_tool : NULL;
    parsing->one_call_at_most = request->one_call_at_most || required;
    parsing->patience = request->streams ? STREAMING_PATIENCE : SIZE_MAX;
    if (!(parsing->tools = json_object()))
        return fail_no_memory(fault);
    for (size_t i = 0; i < json_array_size(request->tools); i++) {
        const json_t *function = json_object_get(json_array_get(request->tools, i), "function");
        json_t *name = json_object_get(function, "name"), *schema = json_object_get(function, "parameters");
        bool is_wanted = json_is_string(name) && (!required || json_equal(name, required));
        if (is_wanted && (request->tool_choice != TOOLS_REQUIRED || is_plain_name(name)))
            set(writer, parsing->tools, json_string_value(name),
                json_is_object(schema) ? json_incref(schema)
                                       : json_pack("{s{}sb}", "properties", "additionalProperties", 0));
    }
    return request->tool_choice != TOOLS_REQUIRED || json_object_size(parsing->tools) > 0 || writer->has_failed ||
           refuse(fault, "tool_choice",
                  "tool_choice needs a tool whose name has at most %d bytes, and no quote, backslash, > or line break",
                  MAX_NAME);
}

static bool start_answer(struct writer *writer, struct fault *fault)
{
    const struct request *request = writer->request;
    struct prompt *prompt = writer->prompt;
    set(writer, writer->chat, "answer_start", json_array());
    if (request->continues_last_message && !continue_message(writer, fault))
        return false;
    if (is_word(request->reasoning_effort, "none") && !writer->service->dialect->thinking_switch &&
        prompt->parsing.reasoning == REASONING_OPEN)
        rule_out_reasoning(writer);
    if (request->tool_choice == TOOLS_REQUIRED && prompt->parsing.format) {
        open_call(writer);
    } else if (request->schema && prompt->parsing.format) {
        prompt->binding = BIND_ANSWER_OR_CALL;
        prompt->parsing.format = &call_formats[FORMAT_BARE];
    } else if (request->schema) {
        prompt->binding = BIND_ANSWER;
    }
    return true;
}

/* ---- The whole ---- */

static bool encode(struct writer *writer, struct fault *fault)
{
    char *chat = writer->has_failed ? NULL : json_dumps(writer->chat, JSON_COMPACT);
    if (!chat)
        return fail_no_memory(fault);
    ingot_error err;
    ingot_status status =
        ingot_template_encode(writer->service->chat_template, chat, strlen(chat), &writer->prompt->tokens, &err);
    free(chat);
    return succeeded(status, &err, "messages", fault);
}

bool prompt_write(const struct service *service, const struct request *request, struct prompt *prompt,
                  struct fault *fault)
{
    if (!service->chat_template)
        return refuse(fault, "messages", "the model has no chat template, so it takes only raw prompts");
    struct writer writer = {.service = service, .request = request, .prompt = prompt, .chat = json_object()};
    set_variables(&writer);
    bool is_written = list_tools(&writer, fault) && write_conversation(&writer, fault) &&
                      start_answer(&writer, fault) && encode(&writer, fault);
    json_decref(writer.chat);
    return is_written;
}

void prompt_free(struct prompt *prompt)
{
    ingot_tokens_free(&prompt->tokens);
    json_decref(prompt->parsing.tools);
    free(prompt->call_start.bytes);
}

bool request_encode(const struct service *service, const struct request *request, ingot_tokens *tokens,
                    struct fault *fault)
{
    struct prompt prompt = {.tokens = *tokens};
    bool is_written = prompt_write(service, request, &prompt, fault);
    *tokens = prompt.tokens;
    prompt.tokens = (ingot_tokens){0};
    prompt_free(&prompt);
    return is_written;
}

static bool copy_ids(const json_t *ids, uint32_t vocabulary, ingot_tokens *tokens, struct fault *fault)
{
    tokens->capacity = json_array_size(ids) + 1;
    if (!(tokens->ids = calloc(tokens->capacity, sizeof *tokens->ids)))
        return fail_no_memory(fault);
    for (; tokens->count < json_array_size(ids); tokens->count++) {
        json_int_t id = json_integer_value(json_array_get(ids, tokens->count));
        if (id < 0 || id >= vocabulary)
            return refuse(fault, "prompt", "token %lld is not in the vocabulary of %u", (long long)id, vocabulary);
        tokens->ids[tokens->count] = (uint32_t)id;
    }
    return true;
}

bool prompt_encode_raw(const struct service *service, const json_t *raw, ingot_tokens *tokens, struct fault *fault)
{
    ingot_error err;
    bool is_encoded = json_is_array(raw)
                          ? copy_ids(raw, ingot_model_describe(service->model)->vocabulary, tokens, fault)
                          : succeeded(ingot_encode(service->tokenizer, json_string_value(raw), json_string_length(raw),
                                                   INGOT_ADD_BOS | INGOT_PARSE_SPECIAL, tokens, &err),
                                      &err, "prompt", fault);
    return is_encoded && (tokens->count > 0 || refuse(fault, "prompt", "the prompt is empty"));
}
