/* The shapes of a blend: one for each type, or else its literals. */
#include <stdlib.h>

#include "text/grammar/compiler.h"
#include "text/grammar/formats.h"

static ingot_status add_shape(struct compiler *compiler, struct rule *rule, enum shape_kind kind, bool is_meant,
                              struct shape **shape)
{
    TRY(ALLOCATE(compiler, *shape, 1));
    **shape = (struct shape){.kind = kind, .index = compiler->n_shapes, .height = IMPOSSIBLE, .is_unmeant = !is_meant};
    if (!(compiler->shapes = arena_grow(compiler->arena, compiler->shapes, compiler->n_shapes, sizeof(struct shape *))))
        return FAIL_NO_MEMORY(compiler->err);
    compiler->shapes[compiler->n_shapes++] = *shape;
    return rule_add_branch(compiler, rule, (struct branch){.shape = *shape});
}

/* ---- Numbers ---- */

/* In draft 4, the exclusive keyword is true or false of the other one. */
static ingot_status limit_side(struct compiler *compiler, const json_t *schema, const char *inclusive,
                               const char *exclusive, bool is_upper, struct number_range *range)
{
    const json_t *bound = keyword(schema, inclusive), *strict = keyword(schema, exclusive);
    if (bound)
        number_range_limit(range, bound, is_upper, json_is_true(strict));
    if (json_is_number(strict))
        number_range_limit(range, strict, is_upper, true);
    return compiler_spend(compiler, bound || strict ? STEPS_OF_A_REAL : 0);
}

static ingot_status number_range_of(struct compiler *compiler, const struct blend *blend, unsigned types,
                                    struct number_range *range)
{
    *range = number_range_of_all(!(types & TYPE_FRACTION));
    FOR_EACH_SCHEMA (schema, blend) {
        TRY(limit_side(compiler, schema, "minimum", "exclusiveMinimum", false, range));
        TRY(limit_side(compiler, schema, "maximum", "exclusiveMaximum", true, range));
        const json_t *divisor = keyword(schema, "multipleOf");
        TRY(compiler_spend(compiler, divisor ? STEPS_OF_A_REAL : 0));
        if (divisor && !number_range_divide(range, divisor))
            TRY(compiler_refuse(compiler, schema, "multipleOf", "it is not between 1e-18 and 1e19"));
    }
    return INGOT_OK;
}

/* ---- Strings ---- */

ingot_status automaton_of(struct compiler *compiler, const json_t *patterns, const struct automaton **automaton,
                          ingot_error *refusal)
{
    char *key = json_dumps(patterns, JSON_COMPACT);
    if (!key || !arena_adopt(compiler->arena, key, free))
        return FAIL_NO_MEMORY(compiler->err);
    TRY(compiler_spend(compiler, strlen(key)));
    if ((*automaton = compiler_recall(compiler->known_automata, key, strlen(key))))
        return INGOT_OK;
    struct automaton *built;
    TRY(ALLOCATE(compiler, built, 1));
    ingot_status status = automaton_build(compiler->arena, patterns, built, &compiler->steps, refusal);
    if (status != INGOT_OK)
        return status == INGOT_UNSUPPORTED ? compiler_spend(compiler, 0) : FAIL_NO_MEMORY(compiler->err);
    *automaton = built;
    return compiler_remember(compiler, compiler->known_automata, key, strlen(key), built);
}

/* A literal is not held to a format, whose pattern leaves out some valid texts. */
static ingot_status string_limits_of(struct compiler *compiler, const struct blend *blend, bool heeds_formats,
                                     struct quoted_limits *limits)
{
    *limits = (struct quoted_limits){0};
    keywords_counts(blend, "minLength", "maxLength", &limits->least, &limits->most);
    json_t *patterns = json_array();
    const json_t *blamed = NULL;
    int failure = 0;
    TRY(compiler_keep(compiler, patterns));
    FOR_EACH_SCHEMA (schema, blend) {
        json_t *pattern = keyword(schema, "pattern"), *format = heeds_formats ? keyword(schema, "format") : NULL;
        const char *meaning = format ? format_pattern(json_string_value(format)) : "";
        if (!meaning && !pattern) /* zod names formats of its own, and gives their patterns */
            TRY(compiler_refuse(compiler, schema, "format", "it is not a known format"));
        if (meaning && *meaning) {
            failure |= json_array_append_new(patterns, json_string(meaning));
            limits->has_format = true;
            blamed = blamed ? blamed : schema;
        }
        if (pattern) {
            failure |= json_array_append(patterns, pattern);
            blamed = schema;
        }
    }
    if (blamed && limits->least > 0)
        failure |= json_array_append_new(patterns, json_sprintf("^[^]{%u}", limits->least));
    if (failure || !blamed)
        return failure ? FAIL_NO_MEMORY(compiler->err) : INGOT_OK;
    ingot_error refusal;
    TRY(automaton_of(compiler, patterns, &limits->automaton, &refusal));
    return limits->automaton
               ? INGOT_OK
               : compiler_refuse(compiler, blamed, keyword(blamed, "pattern") ? "pattern" : "format", refusal.message);
}

/* ---- Literals ---- */

static bool are_equal(const json_t *a, const json_t *b)
{
    return json_equal(a, b) || (json_is_number(a) && json_is_number(b) && json_typeof(a) != json_typeof(b) &&
                                json_number_value(a) == json_number_value(b));
}

static bool is_listed(const json_t *list, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (are_equal(json_array_get(list, i), value))
            return true;
    return false;
}

/* The values that every const and enum of the blend has; NULL if it has neither. */
static ingot_status common_values(struct compiler *compiler, const struct blend *blend, json_t **values)
{
    *values = NULL;
    for (size_t turn = 0; turn < 2 * blend->count; turn++) {
        json_t *list = keyword(blend->schemas[turn / 2], turn % 2 ? "enum" : "const"), *earlier = *values;
        if (list && turn % 2 == 0)
            TRY(compiler_keep(compiler, list = json_pack("[O]", list)));
        if (!list || !earlier) {
            *values = list ? list : earlier;
            continue;
        }
        TRY(compiler_spend(compiler, json_dumpb(list, NULL, 0, JSON_COMPACT) *
                                         (STEPS_OF_A_KEYWORD + json_array_size(earlier) / 4)));
        TRY(compiler_keep(compiler, *values = json_array()));
        for (size_t i = 0; i < json_array_size(list); i++)
            if (is_listed(earlier, json_array_get(list, i)) && json_array_append(*values, json_array_get(list, i)) != 0)
                return FAIL_NO_MEMORY(compiler->err);
    }
    return INGOT_OK;
}

/* The schema of just this array or object, a member at a time. NULL if memory ran out. */
static json_t *schema_of_container(json_t *value)
{
    json_t *members = json_is_array(value) ? json_array() : json_object(), *names = json_array(), *member;
    int failure = 0;
    const char *key;
    size_t index;
    json_array_foreach (value, index, member)
        failure |= json_array_append_new(members, json_pack("{sO}", "const", member));
    json_object_foreach (value, key, member) {
        failure |= json_object_set_new(members, key, json_pack("{sO}", "const", member));
        failure |= json_array_append_new(names, json_string(key));
    }
    json_t *schema = json_is_array(value)
                         ? json_pack("{sO sI sb}", "prefixItems", members, "minItems",
                                     (json_int_t)json_array_size(value), "items", 0)
                         : json_pack("{sO sO sb}", "properties", members, "required", names, "additionalProperties", 0);
    json_decref(members);
    json_decref(names);
    if (failure)
        json_decref(schema);
    return failure ? NULL : schema;
}

static ingot_status add_container(struct compiler *compiler, const struct blend *blend, unsigned type, bool is_meant,
                                  struct rule *rule)
{
    struct shape *shape;
    TRY(add_shape(compiler, rule, type == TYPE_ARRAY ? SHAPE_ARRAY : SHAPE_OBJECT, is_meant, &shape));
    return type == TYPE_ARRAY ? array_shape_of(compiler, blend, &shape->array)
                              : object_shape_of(compiler, blend, &shape->object);
}

static ingot_status add_fixed_container(struct compiler *compiler, struct blend blend, json_t *value, struct rule *rule)
{
    TRY(compiler_spend(compiler, 16 * STEPS_OF_A_KEYWORD * (json_array_size(value) + json_object_size(value))));
    json_t *schema = schema_of_container(value);
    TRY(compiler_keep(compiler, schema));
    TRY(blend_add(compiler, &blend, schema));
    return add_container(compiler, &blend, type_of(value), true, rule);
}

static ingot_status add_literals(struct compiler *compiler, struct literals literals, bool is_meant, struct rule *rule)
{
    if (literals.count == 0)
        return INGOT_OK;
    struct shape *shape;
    TRY(add_shape(compiler, rule, SHAPE_LITERALS, is_meant, &shape));
    literals_sort(&literals);
    shape->literals = literals;
    return INGOT_OK;
}

static ingot_status add_values(struct compiler *compiler, const struct blend *blend, const json_t *values,
                               unsigned types, struct rule *rule)
{
    struct number_range range;
    struct quoted_limits limits;
    struct literals literals = {0};
    TRY(number_range_of(compiler, blend, types, &range));
    TRY(string_limits_of(compiler, blend, false, &limits));
    for (size_t i = 0; i < json_array_size(values); i++) {
        json_t *value = json_array_get(values, i);
        TRY(compiler_spend(compiler,
                           json_is_real(value) ? STEPS_OF_A_REAL : 4 * STEPS_OF_A_KEYWORD + json_string_length(value)));
        if (!(type_of(value) & types) || (json_is_number(value) && !number_range_admits(&range, value)) ||
            (json_is_string(value) && !quoted_admits(&limits, value)))
            continue;
        if (json_is_array(value) || json_is_object(value))
            TRY(add_fixed_container(compiler, *blend, value, rule));
        else if (!literals_add(compiler->arena, &literals, value))
            return FAIL_NO_MEMORY(compiler->err);
    }
    return add_literals(compiler, literals, true, rule);
}

/* ---- The whole ---- */

ingot_status shapes_add(struct compiler *compiler, const struct blend *blend, struct rule *rule)
{
    unsigned valid, meant;
    json_t *values;
    keywords_types(blend, &valid, &meant);
    TRY(compiler_spend(compiler, 8 * STEPS_OF_A_KEYWORD * blend->count));
    TRY(common_values(compiler, blend, &values));
    if (values)
        return add_values(compiler, blend, values, valid, rule);

    struct literals words = {0};
    const json_t *const known_words[] = {json_null(), json_true(), json_false()};
    for (size_t i = 0; i < COUNT_OF(known_words); i++)
        if (type_of(known_words[i]) & valid && !literals_add(compiler->arena, &words, known_words[i]))
            return FAIL_NO_MEMORY(compiler->err);
    TRY(add_literals(compiler, words, meant == valid, rule));

    struct shape *shape;
    if (valid & TYPE_NUMBER) {
        TRY(add_shape(compiler, rule, SHAPE_NUMBER, meant & TYPE_NUMBER, &shape));
        TRY(number_range_of(compiler, blend, valid, &shape->number));
    }
    if (valid & TYPE_STRING) {
        TRY(add_shape(compiler, rule, SHAPE_STRING, meant & TYPE_STRING, &shape));
        TRY(string_limits_of(compiler, blend, true, &shape->string));
    }
    if (valid & TYPE_ARRAY)
        TRY(add_container(compiler, blend, TYPE_ARRAY, meant & TYPE_ARRAY, rule));
    return valid & TYPE_OBJECT ? add_container(compiler, blend, TYPE_OBJECT, meant & TYPE_OBJECT, rule) : INGOT_OK;
}
