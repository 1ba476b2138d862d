/* The shape of a blend's arrays. */
#include "text/grammar/compiler.h"

/* Before draft 2020-12, prefixItems and items were called items and additionalItems. */
static bool has_old_names(const json_t *schema)
{
    return json_is_array(keyword(schema, "items"));
}

static const json_t *prefix_of(const json_t *schema)
{
    return keyword(schema, has_old_names(schema) ? "items" : "prefixItems");
}

static ingot_status rule_at(struct compiler *compiler, const struct blend *blend, size_t index, struct rule **rule)
{
    struct blend item = {0};
    FOR_EACH_SCHEMA (schema, blend) {
        json_t *own = json_array_get(prefix_of(schema), index);
        TRY(blend_add(compiler, &item,
                      own ? own : keyword(schema, has_old_names(schema) ? "additionalItems" : "items")));
    }
    TRY(compiler_spend(compiler, STEPS_OF_A_KEYWORD * blend->count));
    return rule_of(compiler, &item, rule);
}

ingot_status array_shape_of(struct compiler *compiler, const struct blend *blend, struct array_shape *array)
{
    *array = (struct array_shape){0};
    keywords_counts(blend, "minItems", "maxItems", &array->least, &array->most);
    FOR_EACH_SCHEMA (schema, blend) {
        if (json_is_true(keyword(schema, "uniqueItems")) && array->most > 1)
            TRY(compiler_refuse(compiler, schema, "uniqueItems", NULL));
        array->n_prefix = MAX(array->n_prefix, (uint32_t)json_array_size(prefix_of(schema)));
    }
    TRY(ALLOCATE(compiler, array->prefix, array->n_prefix));
    for (uint32_t i = 0; i < array->n_prefix; i++)
        TRY(rule_at(compiler, blend, i, &array->prefix[i]));
    return rule_at(compiler, blend, array->n_prefix, &array->rest);
}
