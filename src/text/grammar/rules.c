/* From schemas to rules. References and allOf add schemas to a blend; anyOf and oneOf try it with each of theirs. What
 * is left is blends whose own keywords say everything. Rules and blends are made once, however often they are named. */
#include "base/hash.h"
#include "text/grammar/compiler.h"

enum { MAX_SCHEMA_BYTES = 1 << 20 };

static ingot_status append(struct compiler *compiler, struct blend *blend, json_t *schema)
{
    if (blend->count == MAX_BLEND)
        return FAIL(compiler->err, INGOT_UNSUPPORTED,
                    "the schema applies more than %d schemas to one value; does a $ref lead back to itself?",
                    MAX_BLEND);
    blend->schemas[blend->count++] = schema;
    return INGOT_OK;
}

ingot_status blend_add(struct compiler *compiler, struct blend *blend, json_t *schema)
{
    FOR_EACH_SCHEMA (other, blend)
        if (other == schema)
            return INGOT_OK;
    return schema && !json_is_true(schema) ? append(compiler, blend, schema) : INGOT_OK;
}

ingot_status rule_of(struct compiler *compiler, const struct blend *blend, struct rule **rule)
{
    size_t bytes = blend->count * sizeof(json_t *);
    if ((*rule = compiler_recall(compiler->known_rules, blend->schemas, bytes)))
        return compiler_spend(compiler, STEPS_OF_A_KEYWORD);
    TRY(ALLOCATE(compiler, *rule, 1));
    TRY(ALLOCATE(compiler, (*rule)->schemas, blend->count));
    memcpy((*rule)->schemas, blend->schemas, bytes);
    (*rule)->n_schemas = blend->count;
    (*rule)->height = IMPOSSIBLE;
    if (!(compiler->rules = arena_grow(compiler->arena, compiler->rules, compiler->n_rules, sizeof(struct rule *))))
        return FAIL_NO_MEMORY(compiler->err);
    compiler->rules[compiler->n_rules++] = *rule;
    return compiler_remember(compiler, compiler->known_rules, blend->schemas, bytes, *rule);
}

ingot_status rule_add_branch(struct compiler *compiler, struct rule *rule, struct branch branch)
{
    if (rule->n_branches == MAX_BRANCHES)
        return FAIL(compiler->err, INGOT_UNSUPPORTED, "the schema gives one value more than %d alternatives",
                    MAX_BRANCHES);
    if (!(rule->branches = arena_grow(compiler->arena, rule->branches, rule->n_branches, sizeof branch)))
        return FAIL_NO_MEMORY(compiler->err);
    rule->branches[rule->n_branches++] = branch;
    return compiler_spend(compiler, 2 * sizeof branch);
}

/* ---- Expanding ---- */

static bool is_empty_or_true(const json_t *schema)
{
    return json_is_true(schema) || (json_is_object(schema) && json_object_size(schema) == 0);
}

/* OpenAPI's discriminator must be in the value, which is often all that tells the branches of its oneOf apart. */
static ingot_status require_discriminator(struct compiler *compiler, struct blend *blend, json_t *schema)
{
    json_t *name = json_object_get(json_object_get(schema, "discriminator"), "propertyName");
    if (!json_is_string(name))
        return INGOT_OK;
    TRY(compiler_spend(compiler, json_string_length(name)));
    json_t *demand = json_object_get(compiler->demands, json_string_value(name));
    if (!demand && json_object_set_new(compiler->demands, json_string_value(name),
                                       demand = json_pack("{s[O]}", "required", name)) != 0)
        return FAIL_NO_MEMORY(compiler->err);
    return append(compiler, blend, demand);
}

/* Adds the schema, and all that must hold with it. */
static ingot_status gather(struct compiler *compiler, struct blend *blend, json_t *schema)
{
    TRY(keywords_check(compiler, schema));
    const json_t *negated = keyword(schema, "not"), *reference = keyword(schema, "$ref");
    if (is_empty_or_true(negated)) /* as zod writes "never" */
        return append(compiler, blend, json_false());
    if (negated)
        TRY(compiler_refuse(compiler, schema, "not", NULL));
    TRY(append(compiler, blend, schema));
    TRY(require_discriminator(compiler, blend, schema));
    if (reference) {
        json_t *target = keywords_resolve(compiler->root, reference);
        TRY(compiler_spend(compiler, json_string_length(reference)));
        TRY(target ? gather(compiler, blend, target)
                   : compiler_refuse(compiler, schema, "$ref", "it does not point at a part of this schema"));
    }
    const json_t *parts = keyword(schema, "allOf");
    for (size_t i = 0; i < json_array_size(parts); i++)
        TRY(gather(compiler, blend, json_array_get(parts, i)));
    return INGOT_OK;
}

/* Every choice has been made. */
static ingot_status add_branches(struct compiler *compiler, const struct blend *blend, struct branch way,
                                 struct rule *rule)
{
    struct blend own = {0};
    FOR_EACH_SCHEMA (schema, blend) {
        TRY(compiler_spend(compiler, STEPS_OF_A_KEYWORD * (1 + json_object_size(schema))));
        if (json_is_false(schema))
            return INGOT_OK;
        if (keywords_constrain(schema))
            TRY(blend_add(compiler, &own, schema));
    }
    size_t bytes = own.count * sizeof(json_t *);
    struct rule *shapes = compiler_recall(compiler->known_blends, own.schemas, bytes);
    if (!shapes) {
        TRY(ALLOCATE(compiler, shapes, 1));
        TRY(shapes_add(compiler, &own, shapes));
        TRY(compiler_remember(compiler, compiler->known_blends, own.schemas, bytes, shapes));
    }
    for (uint32_t i = 0; i < shapes->n_branches; i++) {
        way.shape = shapes->branches[i].shape;
        TRY(rule_add_branch(compiler, rule, way));
    }
    return INGOT_OK;
}

/* Each schema of the blend has two turns, for its anyOf and its oneOf. Those before `turn` have chosen. */
static ingot_status choose(struct compiler *compiler, struct blend *blend, size_t turn, struct branch way,
                           struct rule *rule)
{
    const json_t *options = NULL;
    while (turn < 2 * blend->count && !(options = keyword(blend->schemas[turn / 2], turn % 2 ? "oneOf" : "anyOf")))
        turn++;
    if (!options)
        return add_branches(compiler, blend, way, rule);
    for (size_t i = 0, count = blend->count; i < json_array_size(options); i++, blend->count = count) {
        struct branch onward = way;
        if (turn % 2) {
            onward.chooser = blend->schemas[turn / 2];
            onward.choices = hash_bytes(way.choices, &i, sizeof i);
        }
        TRY(gather(compiler, blend, json_array_get(options, i)));
        TRY(choose(compiler, blend, turn + 1, onward, rule));
    }
    return INGOT_OK;
}

ingot_status rule_expand(struct compiler *compiler, struct rule *rule)
{
    json_t **schemas = rule->schemas;
    if (!schemas)
        return INGOT_OK;
    rule->schemas = NULL;
    struct blend blend = {0};
    for (size_t i = 0; i < rule->n_schemas; i++)
        TRY(gather(compiler, &blend, schemas[i]));
    return choose(compiler, &blend, 0, (struct branch){0}, rule);
}

/* ---- The whole ---- */

static ingot_status parse(struct compiler *compiler, struct span schema)
{
    if (schema.length > MAX_SCHEMA_BYTES)
        return FAIL(compiler->err, INGOT_UNSUPPORTED, "the schema has %zu bytes; the limit is %d", schema.length,
                    MAX_SCHEMA_BYTES);
    json_error_t fault;
    if (!(compiler->root = json_loadb(schema.bytes, schema.length, JSON_DECODE_ANY, &fault)))
        return FAIL(compiler->err, INGOT_BAD_ARGUMENT, "the schema is not JSON: %s, at line %d", fault.text,
                    fault.line);
    TRY(compiler_keep(compiler, compiler->root));
    return json_is_object(compiler->root) || json_is_boolean(compiler->root)
               ? INGOT_OK
               : FAIL(compiler->err, INGOT_BAD_ARGUMENT, "the schema is not a JSON object");
}

ingot_status rules_compile(struct arena *arena, struct span schema, bool is_lenient, struct rules *rules,
                           ingot_error *err)
{
    struct compiler compiler = {.arena = arena, .is_lenient = is_lenient, .err = err};
    TRY(parse(&compiler, schema));
    TRY(compiler_keep(&compiler, compiler.known_rules = json_object()));
    TRY(compiler_keep(&compiler, compiler.known_blends = json_object()));
    TRY(compiler_keep(&compiler, compiler.known_automata = json_object()));
    TRY(compiler_keep(&compiler, compiler.checked = json_object()));
    TRY(compiler_keep(&compiler, compiler.demands = json_object()));
    TRY(rule_of(&compiler, &(struct blend){{compiler.root}, 1}, &rules->root));
    for (uint32_t i = 0; i < compiler.n_rules; i++)
        TRY(rule_expand(&compiler, compiler.rules[i]));
    rules->n_shapes = compiler.n_shapes;
    TRY(heights_measure(&compiler));
    if (rules->root->height == IMPOSSIBLE)
        return FAIL(err, INGOT_BAD_ARGUMENT, "the schema allows no value, or only ones nested more than %d deep",
                    MAX_NESTING);
    return is_lenient ? INGOT_OK : overlaps_check(&compiler);
}
