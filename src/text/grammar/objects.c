/* The shape of a blend's objects. */
#include "text/grammar/compiler.h"

struct outline {
    struct compiler *compiler;
    const struct blend *blend;
    json_t *names;           /* in order, and for each whether it is required */
    const json_t *patterned; /* the schema whose patternProperties are enforced, or NULL */
    struct rule *key_rule;   /* NULL for any key */
};

/* ---- Keys ---- */

static ingot_status add_name(struct outline *outline, const char *name, bool is_required)
{
    is_required |= json_is_true(json_object_get(outline->names, name));
    return json_object_set_new(outline->names, name, json_boolean(is_required)) == 0
               ? compiler_spend(outline->compiler, 8 * STEPS_OF_A_KEYWORD + 2 * strlen(name))
               : FAIL_NO_MEMORY(outline->compiler->err);
}

static ingot_status list_names(struct outline *outline)
{
    const char *name;
    size_t index;
    json_t *member;
    FOR_EACH_SCHEMA (schema, outline->blend) {
        json_t *properties = keyword(schema, "properties");
        json_object_foreach (properties, name, member)
            TRY(add_name(outline, name, false));
    }
    FOR_EACH_SCHEMA (schema, outline->blend) {
        json_t *required = keyword(schema, "required");
        json_array_foreach (required, index, member)
            if (json_is_string(member))
                TRY(add_name(outline, json_string_value(member), true));
    }
    return INGOT_OK;
}

/* A map with one pattern is written with only the keys that match it. */
static ingot_status find_key_rule(struct outline *outline)
{
    struct compiler *compiler = outline->compiler;
    struct blend key = {0};
    FOR_EACH_SCHEMA (schema, outline->blend) {
        TRY(blend_add(compiler, &key, keyword(schema, "propertyNames")));
        size_t n_patterns = json_object_size(keyword(schema, "patternProperties"));
        if (n_patterns == 1 && !outline->patterned && json_object_size(outline->names) == 0)
            outline->patterned = schema;
        else if (n_patterns > 0)
            TRY(compiler_refuse(compiler, schema, "patternProperties",
                                "it has other patterns or properties beside it"));
    }
    if (key.count == 0 && !outline->patterned)
        return INGOT_OK;
    const char *pattern = json_object_iter_key(json_object_iter(keyword(outline->patterned, "patternProperties")));
    json_t *string = json_pack("{ss ss*}", "type", "string", "pattern", pattern);
    TRY(compiler_keep(compiler, string));
    TRY(blend_add(compiler, &key, string));
    TRY(rule_of(compiler, &key, &outline->key_rule));
    return rule_expand(compiler, outline->key_rule);
}

static ingot_status list_literal_keys(struct outline *outline)
{
    for (uint32_t i = 0; outline->key_rule && i < outline->key_rule->n_branches; i++) {
        const struct shape *shape = outline->key_rule->branches[i].shape;
        for (uint32_t k = 0; shape->kind == SHAPE_LITERALS && k < shape->literals.count; k++)
            TRY(add_name(outline, json_string_value(shape->literals.items[k].value), false));
    }
    return INGOT_OK;
}

static bool is_valid_key(const struct outline *outline, const struct literal *key)
{
    for (uint32_t i = 0; outline->key_rule && i < outline->key_rule->n_branches; i++) {
        const struct shape *shape = outline->key_rule->branches[i].shape;
        outline->compiler->steps += STEPS_OF_A_KEYWORD + strlen(key->text);
        if (shape->kind == SHAPE_LITERALS ? literals_find(&shape->literals, key->text) != NULL
                                          : quoted_admits(&shape->string, key->value))
            return true;
    }
    return !outline->key_rule;
}

/* ---- Members ---- */

/* With `key` NULL, for one that no schema names. */
static ingot_status rule_under(struct outline *outline, const struct literal *key, struct rule **rule)
{
    struct blend value = {0};
    if (key && !is_valid_key(outline, key))
        return rule_of(outline->compiler, &(struct blend){{json_false()}, 1}, rule);
    FOR_EACH_SCHEMA (schema, outline->blend) {
        json_t *own = key ? json_object_get(keyword(schema, "properties"), json_string_value(key->value)) : NULL;
        if (schema == outline->patterned)
            own = json_object_iter_value(json_object_iter(keyword(schema, "patternProperties")));
        TRY(blend_add(outline->compiler, &value, own ? own : keyword(schema, "additionalProperties")));
        TRY(compiler_spend(outline->compiler, STEPS_OF_A_KEYWORD + (key ? json_string_length(key->value) / 8 : 0)));
    }
    return rule_of(outline->compiler, &value, rule);
}

static ingot_status add_properties(struct outline *outline, struct object_shape *object, uint32_t *n_required)
{
    struct compiler *compiler = outline->compiler;
    uint32_t count = (uint32_t)json_object_size(outline->names);
    TRY(ALLOCATE(compiler, object->properties, count));
    const char *name;
    json_t *is_required;
    json_object_foreach (outline->names, name, is_required) {
        uint32_t index = object->keys.count;
        json_t *key = json_string(name);
        TRY(compiler_keep(compiler, key));
        if (!literals_add(compiler->arena, &object->keys, key))
            return FAIL_NO_MEMORY(compiler->err);
        TRY(rule_under(outline, &object->keys.items[index], &object->properties[index].rule));
        object->properties[index].next_required = json_is_true(is_required) ? index : count;
        *n_required += json_is_true(is_required);
    }
    for (uint32_t i = count; i-- > 0;)
        object->properties[i].next_required = MIN(next_required(object, i), next_required(object, i + 1));
    literals_sort(&object->keys);
    return INGOT_OK;
}

/* Any key but those of the properties. No automaton, if they are too many for one. */
static ingot_status exclude_properties(struct compiler *compiler, struct object_shape *object)
{
    size_t room = sizeof "^(?!()$)";
    for (uint32_t i = 0; i < object->keys.count; i++)
        room += sizeof "\\x00" * json_string_length(object->keys.items[i].value) + 1;
    char *pattern;
    TRY(ALLOCATE(compiler, pattern, room));
    char *end = stpcpy(pattern, "^(?!(");
    for (uint32_t i = 0; i < object->keys.count; i++) {
        for (const char *at = json_string_value(object->keys.items[i].value); *at; at++)
            end += sprintf(end, *at & 0x80 ? "%c" : "\\x%02x", *at);
        end = stpcpy(end, i + 1 < object->keys.count ? "|" : ")$)");
    }
    json_t *patterns = json_pack("[s]", pattern);
    TRY(compiler_keep(compiler, patterns));
    return automaton_of(compiler, patterns, &object->other_keys.automaton, NULL);
}

/* Whoever lists properties means those, so others are written only where a schema asks for them. */
static ingot_status add_others(struct outline *outline, bool needs_more, struct object_shape *object)
{
    bool lists_properties = false, asks_for_others = outline->patterned || needs_more;
    FOR_EACH_SCHEMA (schema, outline->blend) {
        const json_t *others = keyword(schema, "additionalProperties");
        lists_properties |= keyword(schema, "properties") != NULL;
        asks_for_others |= others != NULL;
        object->is_closed |= json_is_false(others) && schema != outline->patterned;
    }
    if (object->is_closed || (lists_properties && !asks_for_others))
        return INGOT_OK;

    struct quoted_limits *keys = &object->other_keys;
    *keys = (struct quoted_limits){.most = outline->key_rule ? 0 : UNLIMITED, .least = outline->key_rule != NULL};
    for (uint32_t i = 0; outline->key_rule && i < outline->key_rule->n_branches; i++)
        if (outline->key_rule->branches[i].shape->kind == SHAPE_STRING && quoted_is_impossible(keys))
            *keys = outline->key_rule->branches[i].shape->string;
    if (object->keys.count > 0) {
        if (keys->automaton || keys->least > 0)
            return INGOT_OK;
        TRY(exclude_properties(outline->compiler, object));
        if (!keys->automaton)
            return INGOT_OK;
    }
    return quoted_is_impossible(keys) ? INGOT_OK : rule_under(outline, NULL, &object->others);
}

ingot_status object_shape_of(struct compiler *compiler, const struct blend *blend, struct object_shape *object)
{
    struct outline outline = {.compiler = compiler, .blend = blend, .names = json_object()};
    uint32_t n_required = 0, least, most;
    *object = (struct object_shape){0};
    TRY(compiler_keep(compiler, outline.names));
    TRY(list_names(&outline));
    TRY(find_key_rule(&outline));
    TRY(list_literal_keys(&outline));
    TRY(add_properties(&outline, object, &n_required));

    keywords_counts(blend, "minProperties", "maxProperties", &least, &most);
    FOR_EACH_SCHEMA (schema, blend) /* a second key might repeat the first, and count for nothing */
        if (json_number_value(keyword(schema, "minProperties")) > n_required + 1)
            TRY(compiler_refuse(compiler, schema, "minProperties", "it is more than one above the required ones"));
    object->most_optional = most > n_required ? most - n_required : 0;
    object->needs_optional = least > n_required || most < n_required; /* in the second case none fits, as it should */
    return add_others(&outline, least > object->keys.count, object);
}
