/* A oneOf is an anyOf if no value fits two of its branches. Each test here asks whether something that one shape writes
 * may be valid for another, and says yes when in doubt. */
#include "text/grammar/compiler.h"

enum { MAX_DEPTH = 4 }; /* that a difference is looked for at */

static bool shapes_overlap(struct compiler *compiler, const struct shape *writer, const struct shape *reader,
                           int depth);

static bool rules_overlap(struct compiler *compiler, const struct rule *writer, const struct rule *reader, int depth)
{
    for (uint32_t i = 0; i < writer->n_branches; i++)
        for (uint32_t k = 0; k < reader->n_branches; k++)
            if (shapes_overlap(compiler, writer->branches[i].shape, reader->branches[k].shape, depth))
                return true;
    return false;
}

static bool may_admit(const struct shape *shape, const struct literal *literal)
{
    if (shape->kind == SHAPE_STRING && json_is_string(literal->value))
        return shape->string.has_format || quoted_admits(&shape->string, literal->value);
    if (shape->kind == SHAPE_NUMBER && json_is_number(literal->value))
        return number_range_admits(&shape->number, literal->value);
    return shape->kind == SHAPE_LITERALS && literals_find(&shape->literals, literal->text);
}

static bool literals_overlap(struct compiler *compiler, const struct literals *literals, const struct shape *other)
{
    for (uint32_t i = 0; i < literals->count; i++) {
        bool is_converted = other->kind == SHAPE_NUMBER && json_is_real(literals->items[i].value);
        compiler->steps += is_converted ? STEPS_OF_A_REAL : strlen(literals->items[i].text);
        if (may_admit(other, &literals->items[i]))
            return true;
    }
    return false;
}

static bool arrays_overlap(struct compiler *compiler, const struct array_shape *writer,
                           const struct array_shape *reader, int depth)
{
    for (uint32_t i = 0; i < writer->least && i <= MAX(writer->n_prefix, reader->n_prefix); i++, compiler->steps++)
        if (!rules_overlap(compiler, item_rule(writer, i), item_rule(reader, i), depth + 1))
            return false;
    return writer->least <= reader->most && reader->least <= writer->most;
}

static bool is_required(const struct object_shape *object, const struct literal *key)
{
    return next_required(object, key->order) == key->order;
}

static bool objects_overlap(struct compiler *compiler, const struct object_shape *writer,
                            const struct object_shape *reader, int depth)
{
    for (uint32_t i = 0; i < writer->keys.count; i++) {
        const struct literal *key = &writer->keys.items[i], *same = literals_find(&reader->keys, key->text);
        compiler->steps += strlen(key->text);
        if (!same && reader->is_closed && is_required(writer, key))
            return false;
        if (same && (is_required(writer, key) || is_required(reader, same)) &&
            !rules_overlap(compiler, writer->properties[key->order].rule, reader->properties[same->order].rule,
                           depth + 1))
            return false;
    }
    for (uint32_t i = 0; !writer->others && i < reader->keys.count; i++) {
        const struct literal *key = &reader->keys.items[i];
        compiler->steps += strlen(key->text);
        if (is_required(reader, key) && !literals_find(&writer->keys, key->text))
            return false;
    }
    return true;
}

static bool shapes_overlap(struct compiler *compiler, const struct shape *writer, const struct shape *reader, int depth)
{
    if (depth > MAX_DEPTH || compiler_spend(compiler, 1) != INGOT_OK)
        return true;
    if (writer->height == IMPOSSIBLE)
        return false;
    if (writer->kind == SHAPE_LITERALS)
        return literals_overlap(compiler, &writer->literals, reader);
    if (reader->kind == SHAPE_LITERALS)
        return literals_overlap(compiler, &reader->literals, writer);
    if (writer->kind != reader->kind)
        return false;
    if (writer->kind == SHAPE_NUMBER)
        return writer->number.least <= reader->number.most && reader->number.least <= writer->number.most;
    if (writer->kind == SHAPE_STRING)
        return writer->string.least <= reader->string.most && reader->string.least <= writer->string.most;
    return writer->kind == SHAPE_ARRAY ? arrays_overlap(compiler, &writer->array, &reader->array, depth)
                                       : objects_overlap(compiler, &writer->object, &reader->object, depth);
}

static ingot_status check_branch(struct compiler *compiler, const struct rule *rule, const struct branch *writer)
{
    for (uint32_t i = 0; i < rule->n_branches; i++) {
        const struct branch *reader = &rule->branches[i];
        bool overlaps = reader->chooser && reader->choices != writer->choices &&
                        shapes_overlap(compiler, writer->shape, reader->shape, 0);
        TRY(compiler_spend(compiler, 1));
        if (overlaps)
            return compiler_refuse(compiler, writer->chooser, "oneOf",
                                   "a value might fit two of its schemas; use anyOf if that is fine");
    }
    return INGOT_OK;
}

ingot_status overlaps_check(struct compiler *compiler)
{
    for (uint32_t i = 0; i < compiler->n_rules; i++) {
        const struct rule *rule = compiler->rules[i];
        for (uint32_t k = 0; k < rule->n_branches; k++)
            if (rule->branches[k].chooser)
                TRY(check_branch(compiler, rule, &rule->branches[k]));
    }
    return INGOT_OK;
}
