/* The grammar of an answer: the request's schema, or one that is made of its tools'. */
#include <stdlib.h>
#include <string.h>

#include "prompt.h"

/* Makes the references of a schema start from where it now is in another. */
static bool move_references(json_t *schema, const char *place)
{
    bool is_moved = true;
    json_t *reference = json_object_get(schema, "$ref"), *member;
    if (json_is_string(reference) && *json_string_value(reference) == '#')
        is_moved = json_object_set_new(schema, "$ref",
                                       json_sprintf("#/$defs/%s%s", place, json_string_value(reference) + 1)) == 0;
    const char *key;
    json_object_foreach (schema, key, member)
        if (strcmp(key, "const") != 0 && strcmp(key, "enum") != 0)
            is_moved &= move_references(member, place);
    size_t index;
    json_array_foreach (schema, index, member)
        is_moved &= move_references(member, place);
    return is_moved;
}

/* Takes the schema over, and returns a reference to it. */
static json_t *define(json_t *definitions, json_t *schema)
{
    char place[32];
    snprintf(place, sizeof place, "part%zu", json_object_size(definitions));
    json_object_del(schema, "$id");
    bool is_moved = move_references(schema, place);
    return json_object_set_new(definitions, place, schema) == 0 && is_moved
               ? json_pack("{ss+}", "$ref", "#/$defs/", place)
               : NULL;
}

/* Whatever the tool says, its arguments are an object; with `is_vague`, any object. */
static json_t *arguments_schema(const json_t *schema, bool is_vague)
{
    json_t *copy = is_vague ? json_object() : json_deep_copy(schema);
    if (json_object_set_new(copy, "type", json_string("object")) == 0)
        return copy;
    json_decref(copy);
    return NULL;
}

static json_t *envelope_schema(const char *name, const char *key, json_t *arguments)
{
    return json_pack("{ss s{s{ss} so} s[ss] sb}", "type", "object", "properties", "name", "const", name, key, arguments,
                     "required", "name", key, "additionalProperties", 0);
}

static json_t *schema_with_tools(const struct request *request, const struct prompt *prompt, bool is_vague)
{
    json_t *tools = prompt->parsing.tools, *schema;
    if (prompt->binding == BIND_ARGUMENTS)
        return arguments_schema(json_object_iter_value(json_object_iter(tools)), is_vague);

    json_t *definitions = json_object(), *branches = json_array();
    int failure = 0;
    if (prompt->binding == BIND_ANSWER_OR_CALL)
        failure |= json_array_append_new(branches, define(definitions, json_deep_copy(request->schema)));
    const char *name;
    json_object_foreach (tools, name, schema) {
        json_t *arguments = define(definitions, arguments_schema(schema, is_vague));
        failure |=
            json_array_append_new(branches, envelope_schema(name, prompt->parsing.format->arguments_key, arguments));
    }
    json_t *whole = json_pack("{so so}", "anyOf", branches, "$defs", definitions);
    if (!failure)
        return whole;
    json_decref(whole);
    return NULL;
}

/* Takes the schema over. */
static bool compile(const ingot_tokenizer *tokenizer, json_t *schema, const ingot_grammar_options *options,
                    ingot_grammar **grammar, struct fault *fault)
{
    char *text = json_dumps(schema, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(schema);
    if (!text)
        return fail_no_memory(fault);
    ingot_error err;
    ingot_status status = ingot_grammar_open(tokenizer, text, strlen(text), options, grammar, &err);
    free(text);
    return succeeded(status, &err, options->is_lenient ? "tools" : "response_format", fault);
}

bool binding_open(const ingot_tokenizer *tokenizer, const struct request *request, const struct prompt *prompt,
                  ingot_grammar **grammar, struct fault *fault)
{
    *grammar = NULL;
    enum reasoning reasoning = prompt->parsing.reasoning;
    ingot_grammar_options options = {.reasoning_end = reasoning != REASONING_NONE ? REASONING_END : NULL,
                                     .reasoning_start = reasoning == REASONING_POSSIBLE ? REASONING_START : NULL};
    /* Also where the grammar will be another, a schema that cannot be enforced is refused. */
    if (request->schema && !compile(tokenizer, json_incref(request->schema), &options, grammar, fault))
        return false;
    if (prompt->binding == BIND_ANSWER)
        return true;
    ingot_grammar_close(*grammar);
    *grammar = NULL;
    options.is_lenient = true;
    return prompt->binding == BIND_NOTHING ||
           compile(tokenizer, schema_with_tools(request, prompt, false), &options, grammar, fault) ||
           (is_about_form(fault) &&
            compile(tokenizer, schema_with_tools(request, prompt, true), &options, grammar, fault));
}
