/* The keywords of JSON Schema, from draft 4 to 2020-12. Any other word is an annotation. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "text/grammar/compiler.h"

enum { MAX_KEY_BYTES = 1024 };

/* What a keyword's value must be. */
enum form {
    UNENFORCED,
    ANYTHING,
    BOOLEAN,
    COUNT,
    NUMBER,
    BOUND,
    STRING,
    ARRAY,
    NAMES,
    TYPES,
    SCHEMA,
    LIST,
    ITEMS,
    MAP
};

static const char *const form_faults[] = {
    [BOOLEAN] = "it is not true or false",
    [COUNT] = "it is not a count",
    [NUMBER] = "it is not a number",
    [BOUND] = "it is not a number",
    [STRING] = "it is not a string",
    [ARRAY] = "it is not an array",
    [NAMES] = "it is not an array of strings",
    [TYPES] = "it is not null, boolean, integer, number, string, array or object, or an array of those",
    [SCHEMA] = "it is not a schema",
    [LIST] = "it is not an array of schemas",
    [ITEMS] = "it is not a schema",
    [MAP] = "it is not an object of schemas",
};

/* In strcmp's order. */
static const struct keyword {
    const char *name;
    enum form form;
    unsigned types; /* of the values that it constrains; 0 if it only leads to other schemas */
} keywords[] = {
    {"$dynamicRef", UNENFORCED, 0},
    {"$recursiveRef", UNENFORCED, 0},
    {"$ref", STRING, 0},
    {"additionalItems", SCHEMA, TYPE_ARRAY},
    {"additionalProperties", SCHEMA, TYPE_OBJECT},
    {"allOf", LIST, 0},
    {"anyOf", LIST, 0},
    {"const", ANYTHING, TYPE_ANY},
    {"contains", UNENFORCED, 0},
    {"dependencies", UNENFORCED, 0},
    {"dependentRequired", UNENFORCED, 0},
    {"dependentSchemas", UNENFORCED, 0},
    {"enum", ARRAY, TYPE_ANY},
    {"exclusiveMaximum", BOUND, TYPE_NUMBER},
    {"exclusiveMinimum", BOUND, TYPE_NUMBER},
    {"format", STRING, TYPE_STRING},
    {"if", UNENFORCED, 0},
    {"items", ITEMS, TYPE_ARRAY},
    {"maxItems", COUNT, TYPE_ARRAY},
    {"maxLength", COUNT, TYPE_STRING},
    {"maxProperties", COUNT, TYPE_OBJECT},
    {"maximum", NUMBER, TYPE_NUMBER},
    {"minItems", COUNT, TYPE_ARRAY},
    {"minLength", COUNT, TYPE_STRING},
    {"minProperties", COUNT, TYPE_OBJECT},
    {"minimum", NUMBER, TYPE_NUMBER},
    {"multipleOf", NUMBER, TYPE_NUMBER},
    {"not", SCHEMA, 0},
    {"oneOf", LIST, 0},
    {"pattern", STRING, TYPE_STRING},
    {"patternProperties", MAP, TYPE_OBJECT},
    {"prefixItems", LIST, TYPE_ARRAY},
    {"properties", MAP, TYPE_OBJECT},
    {"propertyNames", SCHEMA, TYPE_OBJECT},
    {"required", NAMES, TYPE_OBJECT},
    {"type", TYPES, TYPE_ANY},
    {"unevaluatedItems", UNENFORCED, 0},
    {"unevaluatedProperties", UNENFORCED, 0},
    {"uniqueItems", BOOLEAN, TYPE_ARRAY},
};

static int compare_names(const void *name, const void *known)
{
    return strcmp(name, ((const struct keyword *)known)->name);
}

static const struct keyword *find_keyword(const char *name)
{
    return bsearch(name, keywords, COUNT_OF(keywords), sizeof *keywords, compare_names);
}

/* ---- Types ---- */

unsigned type_of(const json_t *value)
{
    static const unsigned types[] = {
        [JSON_OBJECT] = TYPE_OBJECT,   [JSON_ARRAY] = TYPE_ARRAY,  [JSON_STRING] = TYPE_STRING,
        [JSON_INTEGER] = TYPE_INTEGER, [JSON_REAL] = TYPE_INTEGER, [JSON_TRUE] = TYPE_BOOLEAN,
        [JSON_FALSE] = TYPE_BOOLEAN,   [JSON_NULL] = TYPE_NULL};
    return json_real_value(value) != trunc(json_real_value(value)) ? TYPE_FRACTION : types[json_typeof(value)];
}

/* Of a name or an array of them; 0 if any is unknown. */
static unsigned types_named(const json_t *names)
{
    static const struct {
        const char *name;
        unsigned types;
    } known[] = {{"null", TYPE_NULL},     {"boolean", TYPE_BOOLEAN}, {"integer", TYPE_INTEGER}, {"number", TYPE_NUMBER},
                 {"string", TYPE_STRING}, {"array", TYPE_ARRAY},     {"object", TYPE_OBJECT}};
    unsigned types = 0;
    for (size_t i = 0; json_is_string(names) && i < COUNT_OF(known); i++)
        if (strcmp(json_string_value(names), known[i].name) == 0)
            types = known[i].types;
    for (size_t i = 0; i < json_array_size(names); i++) {
        unsigned more = json_is_string(json_array_get(names, i)) ? types_named(json_array_get(names, i)) : 0;
        if (!more)
            return 0;
        types |= more;
    }
    return types;
}

void keywords_types(const struct blend *blend, unsigned *valid, unsigned *meant)
{
    unsigned hinted = 0;
    *valid = TYPE_ANY;
    FOR_EACH_SCHEMA (schema, blend) {
        const json_t *type = keyword(schema, "type");
        if (type) /* OpenAPI has its own word for null */
            *valid &= types_named(type) | (json_is_true(json_object_get(schema, "nullable")) ? TYPE_NULL : 0);
        for (size_t i = 0; *valid == TYPE_ANY && i < COUNT_OF(keywords); i++)
            if (keywords[i].types != TYPE_ANY && json_object_get(schema, keywords[i].name))
                hinted |= keywords[i].types;
    }
    *meant = *valid == TYPE_ANY && hinted ? hinted : *valid;
}

/* ---- Forms ---- */

static bool is_of(const json_t *value, unsigned types)
{
    return (type_of(value) & types) != 0;
}

/* Looks no deeper than the value itself, but for `type`. */
static bool has_form(const json_t *value, enum form form)
{
    enum { A_SCHEMA = TYPE_OBJECT | TYPE_BOOLEAN };
    static const unsigned types[] = {[ANYTHING] = TYPE_ANY,
                                     [BOOLEAN] = TYPE_BOOLEAN,
                                     [COUNT] = TYPE_INTEGER,
                                     [NUMBER] = TYPE_NUMBER,
                                     [BOUND] = TYPE_NUMBER | TYPE_BOOLEAN,
                                     [STRING] = TYPE_STRING,
                                     [ARRAY] = TYPE_ARRAY,
                                     [NAMES] = TYPE_ARRAY,
                                     [SCHEMA] = A_SCHEMA,
                                     [LIST] = TYPE_ARRAY,
                                     [ITEMS] = A_SCHEMA | TYPE_ARRAY,
                                     [MAP] = TYPE_OBJECT};
    if (form == TYPES)
        return json_array_size(value) < STEPS_OF_A_KEYWORD && types_named(value) != 0;
    return is_of(value, types[form]) && (form != COUNT || json_number_value(value) >= 0);
}

static bool members_have_form(json_t *value, enum form form)
{
    enum form inner = form == NAMES ? STRING : form == LIST || form == ITEMS || form == MAP ? SCHEMA : ANYTHING;
    bool are_good = true;
    const char *key;
    size_t index;
    json_t *member;
    if (inner != ANYTHING)
        json_array_foreach (value, index, member)
            are_good &= has_form(member, inner);
    if (form == MAP)
        json_object_foreach (value, key, member)
            are_good &= has_form(member, inner);
    return are_good;
}

json_t *keyword(const json_t *schema, const char *name)
{
    json_t *value = json_object_get(schema, name);
    return value && has_form(value, find_keyword(name)->form) ? value : NULL;
}

ingot_status keywords_check(struct compiler *compiler, json_t *schema)
{
    if (compiler_recall(compiler->checked, &schema, sizeof(json_t *)))
        return compiler_spend(compiler, 4 * STEPS_OF_A_KEYWORD);
    const char *name;
    json_t *value;
    json_object_foreach (schema, name, value) {
        const struct keyword *known = find_keyword(name);
        if (known && !(has_form(value, known->form) && members_have_form(value, known->form)))
            TRY(compiler_refuse(compiler, schema, name, form_faults[known->form]));
    }
    return compiler_remember(compiler, compiler->checked, &schema, sizeof(json_t *), schema);
}

bool keywords_constrain(json_t *schema)
{
    const char *name;
    json_t *value;
    json_object_foreach (schema, name, value) {
        const struct keyword *known = find_keyword(name);
        if (known && known->types)
            return true;
    }
    return false;
}

void keywords_counts(const struct blend *blend, const char *lower, const char *upper, uint32_t *least, uint32_t *most)
{
    *least = 0;
    *most = UNLIMITED;
    FOR_EACH_SCHEMA (schema, blend) {
        *least = (uint32_t)fmax(*least, fmin(json_number_value(keyword(schema, lower)), UNLIMITED));
        if (keyword(schema, upper))
            *most = (uint32_t)fmin(*most, json_number_value(keyword(schema, upper)));
    }
}

/* ---- References ---- */

/* Reads up to the next slash, undoing the escapes of URIs and of JSON pointers. Returns where it stopped. */
static const char *read_key(const char *at, char key[MAX_KEY_BYTES])
{
    size_t length = 0;
    for (; *at && *at != '/' && length < MAX_KEY_BYTES - 1; at++) {
        if (at[0] == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            key[length++] = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else if (at[0] == '~' && (at[1] == '0' || at[1] == '1')) {
            key[length++] = *++at == '0' ? '~' : '/';
        } else {
            key[length++] = *at;
        }
    }
    key[length] = '\0';
    return at;
}

json_t *keywords_resolve(json_t *root, const json_t *reference)
{
    const char *at = json_string_value(reference);
    json_t *target = *at++ == '#' ? root : NULL;
    while (target && *at == '/') {
        char key[MAX_KEY_BYTES], *end;
        at = read_key(at + 1, key);
        size_t index = strtoul(key, &end, 10);
        target = json_is_array(target) && *key && !*end ? json_array_get(target, index) : json_object_get(target, key);
    }
    return target && !*at && has_form(target, SCHEMA) ? target : NULL;
}
