#include "parameters.h"

#include <string.h>

#include "loose_json.h"

enum { MOST_VISITS = 256 }; /* references may go round in circles */

struct walk {
    const json_t *root;
    unsigned visits;
};

static unsigned type_named(const json_t *name)
{
    static const struct {
        const char *name;
        unsigned type;
    } types[] = {{"string", TYPE_STRING}, {"number", TYPE_NUMBER}, {"integer", TYPE_NUMBER}, {"boolean", TYPE_BOOLEAN},
                 {"null", TYPE_NULL},     {"array", TYPE_ARRAY},   {"object", TYPE_OBJECT}};
    for (size_t i = 0; json_is_string(name) && i < sizeof types / sizeof *types; i++)
        if (strcmp(json_string_value(name), types[i].name) == 0)
            return types[i].type;
    return 0;
}

static unsigned type_of(const json_t *value)
{
    static const unsigned types[] = {
        [JSON_OBJECT] = TYPE_OBJECT,  [JSON_ARRAY] = TYPE_ARRAY, [JSON_STRING] = TYPE_STRING,
        [JSON_INTEGER] = TYPE_NUMBER, [JSON_REAL] = TYPE_NUMBER, [JSON_TRUE] = TYPE_BOOLEAN,
        [JSON_FALSE] = TYPE_BOOLEAN,  [JSON_NULL] = TYPE_NULL};
    return value ? types[json_typeof(value)] : 0;
}

/* What the schema's "$ref" names; NULL if it has none. */
static const json_t *referent(const json_t *root, const json_t *schema)
{
    const char *path = json_string_value(json_object_get(schema, "$ref"));
    if (!path || *path++ != '#')
        return NULL;
    while (*path == '/') {
        size_t length = strcspn(++path, "/");
        root = json_object_getn(root, path, length);
        path += length;
    }
    return root;
}

static unsigned allowed_types(struct walk *walk, const json_t *schema)
{
    static const char *const branchings[] = {"anyOf", "oneOf", "allOf"};
    if (!schema || ++walk->visits > MOST_VISITS)
        return 0;
    const json_t *type = json_object_get(schema, "type"), *item;
    unsigned types = type_named(type) | type_of(json_object_get(schema, "const"));
    size_t index;
    json_array_foreach (type, index, item)
        types |= type_named(item);
    json_array_foreach (json_object_get(schema, "enum"), index, item)
        types |= type_of(item);
    for (size_t i = 0; i < sizeof branchings / sizeof *branchings; i++)
        json_array_foreach (json_object_get(schema, branchings[i]), index, item)
            types |= allowed_types(walk, item);
    return types | allowed_types(walk, referent(walk->root, schema));
}

unsigned parameter_types(const json_t *schema, const char *key, size_t length)
{
    const json_t *object = json_object_get(schema, "properties") ? schema : referent(schema, schema);
    const json_t *property = json_object_getn(json_object_get(object, "properties"), key, length);
    return allowed_types(&(struct walk){.root = schema},
                         property ? property : json_object_get(object, "additionalProperties"));
}

static unsigned type_starting_with(char byte)
{
    switch (byte) {
    case '"':
        return TYPE_STRING;
    case '{':
        return TYPE_OBJECT;
    case '[':
        return TYPE_ARRAY;
    case 'n':
        return TYPE_NULL;
    case 't':
    case 'f':
        return TYPE_BOOLEAN;
    default:
        return TYPE_NUMBER;
    }
}

void add_parameter(struct buffer *out, unsigned types, const char *text, size_t length)
{
    size_t start = out->length;
    if (loose_json_copy(text, length, out) && !out->has_failed) {
        unsigned type = type_starting_with(out->bytes[start]);
        if (type != TYPE_STRING && ((types & type) || !(types & TYPE_STRING)))
            return;
    }
    out->length = start;
    buffer_add_text(out, "\"");
    add_escaped(out, text, length);
    buffer_add_text(out, "\"");
}
