/* How deep each shape's shallowest value is. A cursor then enters only what it can finish, in the nesting that is left.
 */
#include "text/grammar/compiler.h"

static uint32_t tallest_item(const struct array_shape *array)
{
    uint32_t height = array->least > array->most ? IMPOSSIBLE : 0;
    for (uint32_t i = 0; i < array->least && i <= array->n_prefix; i++)
        height = MAX(height, item_rule(array, i)->height);
    return height;
}

static uint32_t tallest_member(const struct object_shape *object)
{
    uint32_t required = 0, optional = object->others ? object->others->height : IMPOSSIBLE;
    for (uint32_t i = 0; i < object->keys.count; i++) {
        uint32_t height = object->properties[i].rule->height;
        if (next_required(object, i) == i)
            required = MAX(required, height);
        else
            optional = MIN(optional, height);
    }
    return !object->needs_optional ? required : object->most_optional == 0 ? IMPOSSIBLE : MAX(required, optional);
}

/* From what is known so far of its rules. */
static uint32_t height_of(struct compiler *compiler, const struct shape *shape)
{
    switch (shape->kind) {
    case SHAPE_NUMBER:
        return number_range_is_empty(&shape->number) ? IMPOSSIBLE : 0;
    case SHAPE_STRING:
        return quoted_is_impossible(&shape->string) ? IMPOSSIBLE : 0;
    case SHAPE_ARRAY:
        compiler->steps += shape->array.n_prefix;
        return 1 + tallest_item(&shape->array);
    case SHAPE_OBJECT:
        compiler->steps += shape->object.keys.count;
        return 1 + tallest_member(&shape->object);
    default:
        return 0;
    }
}

/* Heights only fall, and each round settles the next level. */
ingot_status heights_measure(struct compiler *compiler)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t i = 0; i < compiler->n_shapes; i++) {
            struct shape *shape = compiler->shapes[i];
            uint32_t height = shape->is_unmeant ? IMPOSSIBLE : height_of(compiler, shape);
            has_changed |= height < shape->height;
            shape->height = MIN(shape->height, height);
        }
        for (uint32_t i = 0; i < compiler->n_rules; i++) {
            struct rule *rule = compiler->rules[i];
            for (uint32_t k = 0; k < rule->n_branches; k++, compiler->steps++)
                rule->height = MIN(rule->height, rule->branches[k].shape->height);
        }
        TRY(compiler_spend(compiler, compiler->n_shapes));
    }
    return INGOT_OK;
}
