#include "transcript.h"

#include <float.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "compose.h"
#include "loose_json.h"

enum { SHORT_ID = sizeof PLAIN_CALL_ID - 1 };

struct transcript {
    const struct dialect *dialect;
    json_t *messages;
    bool is_users_turn; /* calls and their results are no turns */

    /* A plain message that others may yet join. */
    const char *open_role;
    struct buffer open_text;
    bool has_failed;
};

static const char *role_of(const json_t *message)
{
    const char *role = json_string_value(json_object_get(message, "role"));
    return !role ? "" : strcmp(role, "developer") == 0 ? "system" : role;
}

static bool is_from(const json_t *message, const char *role)
{
    return strcmp(role_of(message), role) == 0;
}

static void add_string(struct buffer *out, const json_t *string)
{
    buffer_add(out, json_string_value(string), json_string_length(string));
}

void add_content(struct buffer *out, const json_t *content)
{
    add_string(out, content);
    for (size_t i = 0; i < json_array_size(content); i++) {
        buffer_add_text(out, i > 0 ? "\n" : "");
        add_string(out, json_object_get(json_array_get(content, i), "text"));
    }
}

/* ---- Writing messages ---- */

/* Takes the message over. */
static void append(struct transcript *transcript, json_t *message)
{
    transcript->has_failed |= json_array_append_new(transcript->messages, message) != 0;
}

static void append_plain(struct transcript *transcript, const char *role, const char *text, size_t length)
{
    append(transcript, json_pack("{ss ss%}", "role", role, "content", length ? text : "", length));
}

/* Where turns must alternate, the one that is missing is there and says nothing. */
static void take_turn(struct transcript *transcript, bool is_user)
{
    if (transcript->dialect->wants_alternation && is_user != transcript->is_users_turn)
        append_plain(transcript, is_user ? "assistant" : "user", NULL, 0);
    transcript->is_users_turn = !is_user;
}

static void close_open(struct transcript *transcript)
{
    const char *role = transcript->open_role;
    if (!role)
        return;
    if (strcmp(role, "system") != 0)
        take_turn(transcript, strcmp(role, "user") == 0);
    append_plain(transcript, role, transcript->open_text.bytes, transcript->open_text.length);
    transcript->open_role = NULL;
    transcript->open_text.length = 0;
}

static bool is_open(const struct transcript *transcript, const char *role)
{
    return transcript->open_role && strcmp(transcript->open_role, role) == 0;
}

/* Where to write a paragraph: in the open message if that has this role, or else in a new one. */
static struct buffer *paragraph(struct transcript *transcript, const char *role)
{
    if (!is_open(transcript, role))
        close_open(transcript);
    transcript->open_role = role;
    buffer_add_text(&transcript->open_text, transcript->open_text.length > 0 ? "\n\n" : "");
    return &transcript->open_text;
}

static void set(struct transcript *transcript, json_t *object, const char *key, json_t *value)
{
    transcript->has_failed |= json_object_set_new(object, key, value) != 0;
}

/* ---- Calls that the template writes ---- */

/* A hash, so that an id is the same in every turn, and the cache holds. */
static void shorten_id(struct transcript *transcript, json_t *object, const char *key)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const char *id = json_string_value(json_object_get(object, key));
    if (!transcript->dialect->wants_short_ids || (id && strlen(id) == SHORT_ID && strspn(id, digits) == SHORT_ID))
        return;
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (; id && *id; id++)
        hash = (hash ^ (unsigned char)*id) * 0x100000001b3;
    char short_id[SHORT_ID];
    for (size_t i = 0; i < SHORT_ID; i++, hash /= sizeof digits - 1)
        short_id[i] = digits[hash % (sizeof digits - 1)];
    set(transcript, object, key, json_stringn(short_id, SHORT_ID));
}

/* Many templates walk the arguments, and so would fail at those of a call that was cut short. */
static void mend_arguments(struct transcript *transcript, json_t *call)
{
    json_t *function = json_object_get(call, "function"), *text = json_object_get(function, "arguments");
    if (json_string_length(text) == 0)
        return;
    json_t *arguments = json_loadb(json_string_value(text), json_string_length(text), JSON_ALLOW_NUL, NULL);
    if (!json_is_object(arguments))
        set(transcript, call, "function",
            with_member(json_copy(function), "arguments", json_pack("{sO}", "invalid_json", text)));
    json_decref(arguments);
}

/* The message, with only `n_calls` of its calls. Templates take even an empty list for a call. */
static void pass_on(struct transcript *transcript, const json_t *message, size_t first_call, size_t n_calls)
{
    close_open(transcript);
    json_t *copy = json_copy((json_t *)message);
    json_object_del(copy, "tool_calls");
    if (n_calls > 0)
        set(transcript, copy, "tool_calls", json_array());
    for (size_t i = first_call; i < first_call + n_calls; i++) {
        json_t *call = json_copy(json_array_get(json_object_get(message, "tool_calls"), i));
        shorten_id(transcript, call, "id");
        mend_arguments(transcript, call);
        transcript->has_failed |= json_array_append_new(json_object_get(copy, "tool_calls"), call) != 0;
    }
    if (is_from(message, "tool"))
        shorten_id(transcript, copy, "tool_call_id");
    append(transcript, copy);
}

/* Each call in a message of its own, followed by its result. Returns how many results that took. */
static size_t pass_on_singly(struct transcript *transcript, const json_t *messages, size_t index, size_t n_calls)
{
    size_t n_results = 0;
    for (size_t i = 0; i < n_calls; i++) {
        pass_on(transcript, json_array_get(messages, index), i, 1);
        const json_t *next = json_array_get(messages, index + 1 + n_results);
        if (is_from(next, "tool")) {
            pass_on(transcript, next, 0, 0);
            n_results++;
        }
    }
    return n_results;
}

/* ---- Calls that it does not ---- */

static void describe_tools(struct buffer *out, const json_t *tools)
{
    buffer_add_text(out, "You can call these functions, each of which is described in JSON:\n<tools>\n");
    for (size_t i = 0; i < json_array_size(tools); i++) {
        buffer_add_json(out, json_array_get(tools, i), JSON_REAL_PRECISION(DBL_DIG));
        buffer_add_text(out, "\n");
    }
    buffer_add_text(out, "</tools>\n\nTo call one, write its name and arguments like this, and wait for the result:\n"
                         "<tool_call>\n{\"name\": <function-name>, \"arguments\": <json-object>}\n</tool_call>");
}

static void spell_calls(struct buffer *out, const json_t *calls)
{
    const struct call_format *hermes = &call_formats[FORMAT_HERMES];
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *function = json_object_get(json_array_get(calls, i), "function");
        const json_t *name = json_object_get(function, "name"), *arguments = json_object_get(function, "arguments");
        buffer_add_text(out, out->length > 0 ? "\n" : "");
        buffer_add_text(out, hermes->before_name);
        add_escaped(out, json_string_value(name), json_string_length(name));
        buffer_add_text(out, hermes->after_name);
        buffer_add_text(out, " ");
        add_string(out, arguments);
        buffer_add_text(out, json_string_length(arguments) > 0 ? "}\n</tool_call>" : "{}}\n</tool_call>");
    }
}

static void spell_result(struct buffer *out, const json_t *content)
{
    buffer_add_text(out, "<tool_response>\n");
    add_content(out, content);
    buffer_add_text(out, "\n</tool_response>");
}

/* ---- The whole ---- */

/* The first `count` messages, which are the system's, and what is added to them. */
static void write_system(struct transcript *transcript, const char *role, const json_t *messages, size_t count,
                         const struct transcript_options *options)
{
    for (size_t i = 0; i < count; i++)
        add_content(paragraph(transcript, role), json_object_get(json_array_get(messages, i), "content"));
    if (options->tools)
        describe_tools(paragraph(transcript, role), options->tools);
    if (options->instructions)
        buffer_add_text(paragraph(transcript, role), options->instructions);
}

/* Returns how many of the next messages went with it. */
static size_t write_message(struct transcript *transcript, const json_t *messages, size_t index, bool spells_calls)
{
    const struct dialect *dialect = transcript->dialect;
    const json_t *message = json_array_get(messages, index), *content = json_object_get(message, "content");
    const json_t *calls = json_object_get(message, "tool_calls");
    size_t n_calls = json_array_size(calls);
    bool is_turn = is_from(message, "user") || (is_from(message, "assistant") && n_calls == 0);

    if (is_from(message, "system")) {
        add_content(paragraph(transcript, dialect->takes_late_system ? "system" : "user"), content);
    } else if (is_from(message, "tool") && spells_calls) {
        spell_result(paragraph(transcript, "user"), content);
    } else if (n_calls > 0 && spells_calls) {
        add_content(paragraph(transcript, "assistant"), content);
        spell_calls(&transcript->open_text, calls);
    } else if (is_turn && (is_open(transcript, role_of(message)) || dialect->wants_alternation)) {
        add_content(paragraph(transcript, role_of(message)), content);
    } else if (n_calls > 1 && dialect->wants_single_calls) {
        return pass_on_singly(transcript, messages, index, n_calls);
    } else {
        pass_on(transcript, message, 0, n_calls);
    }
    return 0;
}

static const char *id_in(const json_t *object, const char *key)
{
    const char *id = json_string_value(json_object_get(object, key));
    return id ? id : "";
}

/* Clients send results as they finish, but most templates show no ids, and the model pairs them with the calls by
 * order. Unless each call has its one result, they stay as they are. */
static void order_results(struct transcript *transcript, json_t *messages, size_t index)
{
    const json_t *calls = json_object_get(json_array_get(messages, index), "tool_calls");
    size_t n_calls = json_array_size(calls);
    if (n_calls < 2)
        return;
    json_t *by_id = json_object(), *ordered = json_array(), *result;
    for (size_t i = 1; i <= n_calls && is_from(result = json_array_get(messages, index + i), "tool"); i++)
        set(transcript, by_id, id_in(result, "tool_call_id"), json_incref(result));
    for (size_t i = 0; i < n_calls; i++) {
        const char *id = id_in(json_array_get(calls, i), "id");
        json_array_append(ordered, json_object_get(by_id, id));
        json_object_del(by_id, id);
    }
    for (size_t i = 0; json_array_size(ordered) == n_calls && i < n_calls; i++)
        json_array_set(messages, index + 1 + i, json_array_get(ordered, i));
    json_decref(by_id);
    json_decref(ordered);
}

static void write_all(struct transcript *transcript, json_t *messages, const struct transcript_options *options)
{
    const struct dialect *dialect = transcript->dialect;
    size_t count = options->n_messages, n_system = 0, last_user = count;
    while (n_system < count && is_from(json_array_get(messages, n_system), "system"))
        n_system++;
    for (size_t i = n_system; i < count; i++)
        last_user = is_from(json_array_get(messages, i), "user") ? i : last_user;

    const json_t *last = json_array_get(messages, count - 1);
    bool ends_as_user = !is_from(last, "assistant") && (!is_from(last, "tool") || options->spells_calls);
    /* Such a template puts it before the user's last words, so that is where it goes. */
    bool moves_system = dialect->loses_system_in_calls && !ends_as_user && last_user < count;
    bool keeps_role = last_user < count ? dialect->takes_system : dialect->takes_lone_system;
    if (!moves_system)
        write_system(transcript, keeps_role ? "system" : "user", messages, n_system, options);
    for (size_t i = n_system; i < count; i++) {
        if (moves_system && i == last_user)
            write_system(transcript, "user", messages, n_system, options);
        order_results(transcript, messages, i);
        i += write_message(transcript, messages, i, options->spells_calls);
    }
    close_open(transcript);
}

json_t *transcript_of(const struct dialect *dialect, const json_t *messages, const struct transcript_options *options)
{
    struct transcript transcript = {.dialect = dialect, .messages = json_array(), .is_users_turn = true};
    json_t *copy = json_copy((json_t *)messages);
    write_all(&transcript, copy, options);
    bool has_failed = !copy || transcript.has_failed || transcript.open_text.has_failed;
    json_decref(copy);
    free(transcript.open_text.bytes);
    if (!has_failed)
        return transcript.messages;
    json_decref(transcript.messages);
    return NULL;
}
