#include "text/chat/request.h"

#include "base/numeric.h"

struct reader {
    struct run *run;
    unsigned wordings, relevant;
};

static bool uses(struct reader *reader, enum wording wording)
{
    reader->relevant |= wording;
    return reader->wordings & wording;
}

static void set(struct run *run, struct list *dict, const char *name, struct value value)
{
    dict_set(run, dict, STRING(string_of(run, name)), value);
}

static struct value request_string(struct run *run, const char *bytes, size_t length)
{
    struct string string = {0};
    string_add_utf8(run, &string, (struct span){bytes, length}, FROM_REQUEST);
    return STRING(string);
}

static struct value from_json(struct run *run, const json_t *json)
{
    run_enter(run);
    struct value value = NONE;
    const json_t *member;
    if (json_is_string(json)) {
        value = request_string(run, json_string_value(json), json_string_length(json));
    } else if (json_is_boolean(json)) {
        value = BOOLEAN(json_is_true(json));
    } else if (json_is_number(json)) {
        value = json_is_real(json) ? FLOAT(json_real_value(json)) : INTEGER(json_integer_value(json));
    } else if (json_is_array(json)) {
        value.kind = KIND_LIST;
        size_t index;
        json_array_foreach (json, index, member)
            list_add(run, &value.list, from_json(run, member));
    } else if (json_is_object(json)) {
        value.kind = KIND_DICT;
        const char *key;
        json_object_foreach ((json_t *)json, key, member) {
            list_add(run, &value.list, request_string(run, key, strlen(key)));
            list_add(run, &value.list, from_json(run, member));
        }
    }
    value.is_from_request = true;
    run_leave(run);
    return value;
}

static struct value member_of(struct value object, const char *name)
{
    return object.kind == KIND_DICT ? dict_get_named(object.list, name) : ABSENT;
}

/* A standard role is a choice among a few words and not text, so '<|' + role + '|>' may spell a control token. */
static struct value read_role(struct run *run, struct value role, size_t index)
{
    static const char *const standard[] = {"system", "developer", "user", "assistant", "tool"};
    if (role.kind != KIND_STRING)
        run_fail(run, "messages[%zu] is not an object with a role", index);
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (string_is(role.string, standard[i]))
            return STRING(string_of(run, standard[i]));
    return role;
}

static void mark_keys(struct list part)
{
    for (size_t i = 0; i < part.length; i += 2)
        for (size_t j = 0; j < part.items[i].string.length; j++)
            part.items[i].string.runes[j] |= FROM_PART_KEY;
}

static struct value read_parts(struct reader *reader, struct value content, size_t index)
{
    struct run *run = reader->run;
    struct string joined = {0};
    for (size_t i = 0; i < content.list.length; i++) {
        struct value type = member_of(content.list.items[i], "type"), text = member_of(content.list.items[i], "text");
        if (type.kind == KIND_STRING && !string_is(type.string, "text"))
            run_refuse(run, "messages[%zu].content[%zu] is of type \"%s\", and only \"text\" is supported", index, i,
                       string_shown(run, type.string));
        if (type.kind != KIND_STRING || text.kind != KIND_STRING)
            run_fail(run, "messages[%zu].content[%zu] is not an object with a type and a text", index, i);
        mark_keys(content.list.items[i].list);
        if (i > 0)
            string_add_rune(run, &joined, '\n' | FROM_REQUEST);
        string_add(run, &joined, text.string);
    }
    return uses(reader, WORDING_JOINED_PARTS) ? STRING(joined) : content;
}

static void release_json(void *json)
{
    json_decref(json);
}

/* Arguments that are not a JSON object stay as they are: a model may have written them. */
static void read_arguments(struct reader *reader, struct value function)
{
    struct run *run = reader->run;
    struct value arguments = member_of(function, "arguments");
    if (arguments.kind != KIND_STRING || uses(reader, WORDING_STRING_ARGUMENTS))
        return;
    struct span text = arguments.string.length ? string_utf8(run, arguments.string) : span_of("{}");
    json_t *json = json_loadb(text.bytes, text.length, JSON_ALLOW_NUL, NULL);
    if (!arena_adopt(&run->arena, json, release_json))
        run_stop(run, INGOT_NO_MEMORY, "out of memory");
    if (json_is_object(json))
        set(run, &function.list, "arguments", from_json(run, json));
}

/* transformers gives reasoning under each of the names that templates look for. */
static struct list with_reasoning_aliases(struct run *run, struct list fields)
{
    struct value reasoning =
        value_or(dict_get_named(fields, "reasoning_content"),
                 value_or(dict_get_named(fields, "thinking"), dict_get_named(fields, "reasoning")));
    if (!is_given(reasoning))
        return fields;
    struct list aliased = {0};
    set(run, &aliased, "thinking", reasoning);
    for (size_t i = 0; i < fields.length; i += 2)
        dict_set(run, &aliased, fields.items[i], fields.items[i + 1]);
    set(run, &aliased, "reasoning_content", reasoning);
    return aliased;
}

static struct value read_message(struct reader *reader, struct value message, size_t index)
{
    struct run *run = reader->run;
    struct value role = read_role(run, member_of(message, "role"), index);
    struct value content = member_of(message, "content"), calls = member_of(message, "tool_calls");
    if (content.kind == KIND_LIST)
        set(run, &message.list, "content", read_parts(reader, content, index));
    else if (!is_set(content) && uses(reader, WORDING_EMPTY_CONTENT))
        set(run, &message.list, "content", STRING((struct string){0}));
    set(run, &message.list, "role", role);
    for (size_t i = 0; calls.kind == KIND_LIST && i < calls.list.length; i++)
        read_arguments(reader, value_or(member_of(calls.list.items[i], "function"), calls.list.items[i]));

    struct list fields = {0}; /* transformers leaves out the null ones */
    for (size_t i = 0; i < message.list.length; i += 2)
        if (is_set(message.list.items[i + 1]))
            list_add_all(run, &fields, (struct list){message.list.items + i, 2, 0});
    return COLLECTION(KIND_DICT, with_reasoning_aliases(run, fields));
}

static struct value read_messages(struct reader *reader, const json_t *json)
{
    if (json_array_size(json) == 0)
        run_fail(reader->run, "\"messages\" must be an array of at least one message");
    struct value messages = from_json(reader->run, json);
    for (size_t i = 0; i < messages.list.length; i++)
        messages.list.items[i] = read_message(reader, messages.list.items[i], i);
    return messages;
}

/* None where it is left out. */
static struct value read_field(struct run *run, const json_t *request, const char *name, enum kind kind,
                               const char *wanted)
{
    struct value value = from_json(run, json_object_get(request, name));
    if (is_set(value) && value.kind != kind)
        run_fail(run, "\"%s\" must be %s", name, wanted);
    return value;
}

struct list request_variables(struct run *run, const json_t *request, const struct chat_settings *settings,
                              unsigned wordings, unsigned *relevant)
{
    struct list variables = {0};
    const char *const tokens[][2] = {{"bos_token", settings->bos_token},
                                     {"eos_token", settings->eos_token},
                                     {"unk_token", settings->unk_token},
                                     {"pad_token", settings->pad_token}};
    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        if (tokens[i][1])
            set(run, &variables, tokens[i][0], STRING(string_of(run, tokens[i][1])));

    struct value tools = read_field(run, request, "tools", KIND_LIST, "an array");
    for (size_t i = 0; is_set(tools) && i < tools.list.length; i++)
        if (tools.list.items[i].kind != KIND_DICT)
            run_fail(run, "tools[%zu] is not an object", i);
    set(run, &variables, "tools", tools);
    set(run, &variables, "documents", NONE);
    struct value prompts = read_field(run, request, "add_generation_prompt", KIND_BOOLEAN, "true or false");
    set(run, &variables, "add_generation_prompt", is_set(prompts) ? prompts : BOOLEAN(true));

    struct value extras = read_field(run, request, "chat_template_kwargs", KIND_DICT, "an object");
    if (is_given(member_of(extras, "messages")))
        run_fail(run, "\"chat_template_kwargs\" cannot hold \"messages\"");
    for (size_t i = 0; is_set(extras) && i < extras.list.length; i += 2)
        dict_set(run, &variables, extras.list.items[i], extras.list.items[i + 1]);

    struct reader reader = {.run = run, .wordings = wordings};
    set(run, &variables, "messages", read_messages(&reader, json_object_get(request, "messages")));
    *relevant |= reader.relevant;
    return variables;
}
