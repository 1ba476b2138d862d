#include "text/grammar/cursor.h"

enum { MAX_NEWLINES = 2, INDENT = 4 };
enum phase { UNOPENED, OPENED, IN_KEY, AFTER_KEY, AFTER_COLON, AFTER_VALUE, AFTER_COMMA, CLOSED };

bool gap_take(struct gap *gap, uint8_t byte, uint32_t depth)
{
    if (byte == '\n')
        return gap->spaces == 0 && ++gap->newlines <= MAX_NEWLINES;
    return (byte == ' ' || byte == '\t') && ++gap->spaces <= (gap->newlines ? INDENT * (depth + 1) : 1);
}

static enum move taken_if(bool is_allowed)
{
    return is_allowed ? TAKEN : REFUSED;
}

static bool fits_inside(const struct rule *rule, uint32_t depth)
{
    return depth + 1 + rule->height <= MAX_NESTING;
}

/* ---- What may come next in an object ---- */

static bool may_add_optional(const struct object_shape *object, const struct container_cursor *cursor,
                             const struct rule *rule, uint32_t depth)
{
    return rule && cursor->count < object->most_optional && fits_inside(rule, depth);
}

static bool may_add_other(const struct object_shape *object, const struct container_cursor *cursor, uint32_t depth)
{
    return next_required(object, cursor->next) == object->keys.count &&
           may_add_optional(object, cursor, object->others, depth);
}

/* Whether an optional member can be had from the property at `index` on. */
static bool has_optional_from(const struct object_shape *object, const struct container_cursor *cursor, uint32_t index,
                              uint32_t depth)
{
    for (; index < object->keys.count; index++)
        if (next_required(object, index) != index &&
            may_add_optional(object, cursor, object->properties[index].rule, depth))
            return true;
    return may_add_optional(object, cursor, object->others, depth);
}

static bool owes_optional(const struct object_shape *object, const struct container_cursor *cursor)
{
    return object->needs_optional && cursor->count == 0;
}

static bool may_add_property(const struct object_shape *object, const struct container_cursor *cursor, uint32_t index,
                             uint32_t depth)
{
    uint32_t required = next_required(object, cursor->next);
    if (index == required)
        return !owes_optional(object, cursor) || has_optional_from(object, cursor, index, depth);
    return index >= cursor->next && index < required &&
           may_add_optional(object, cursor, object->properties[index].rule, depth);
}

/* ---- Arrays and objects ---- */

static bool may_go_on(const struct shape *shape, const struct container_cursor *cursor, uint32_t depth)
{
    if (shape->kind == SHAPE_ARRAY)
        return cursor->count < shape->array.most && fits_inside(item_rule(&shape->array, cursor->count), depth);
    return next_required(&shape->object, cursor->next) < shape->object.keys.count ||
           has_optional_from(&shape->object, cursor, cursor->next, depth);
}

static bool may_close(const struct shape *shape, const struct container_cursor *cursor)
{
    if (shape->kind == SHAPE_ARRAY)
        return cursor->count >= shape->array.least;
    return next_required(&shape->object, cursor->next) == shape->object.keys.count &&
           !owes_optional(&shape->object, cursor);
}

/* The key is read both as that of a property and as another, until it is clear which it is. */
static bool take_key(const struct object_shape *object, struct container_cursor *cursor, uint8_t byte, uint32_t depth)
{
    cursor->may_be_other = cursor->may_be_other && quoted_take(&object->other_keys, &cursor->other_key, byte);
    literals_take(&object->keys, &cursor->key, byte);
    while (cursor->key.first < cursor->key.end &&
           !may_add_property(object, cursor, object->keys.items[cursor->key.first].order, depth))
        cursor->key.first++;

    const struct literal *key = literals_completed(&object->keys, &cursor->key);
    if (key || (cursor->may_be_other && quoted_is_complete(&cursor->other_key))) {
        cursor->awaited = key ? object->properties[key->order].rule : object->others;
        cursor->count += !key || next_required(object, key->order) != key->order;
        cursor->next = key ? key->order + 1 : object->keys.count;
        cursor->phase = AFTER_KEY;
    }
    return cursor->may_be_other || cursor->key.first < cursor->key.end;
}

static enum move start_entry(const struct shape *shape, struct container_cursor *cursor, uint8_t byte, uint32_t depth)
{
    if (shape->kind == SHAPE_OBJECT) {
        cursor->phase = IN_KEY;
        cursor->key = (struct literal_cursor){0};
        cursor->other_key = (struct quoted_cursor){0};
        cursor->may_be_other = may_add_other(&shape->object, cursor, depth);
        return taken_if(take_key(&shape->object, cursor, byte, depth));
    }
    if (!may_go_on(shape, cursor, depth))
        return REFUSED;
    cursor->phase = AFTER_VALUE;
    cursor->awaited = item_rule(&shape->array, cursor->count++);
    return DESCENDS;
}

/* No gap comes before a comma or a colon. So a model that wants to close too early cannot put the comma off. */
static enum move take_in_container(const struct shape *shape, struct container_cursor *cursor, uint8_t byte,
                                   uint32_t depth)
{
    enum phase phase = cursor->phase;
    bool is_array = shape->kind == SHAPE_ARRAY;
    switch (phase) {
    case UNOPENED:
        cursor->phase = OPENED;
        return taken_if(byte == (is_array ? '[' : '{'));
    case IN_KEY:
        return taken_if(take_key(&shape->object, cursor, byte, depth));
    case AFTER_KEY:
        cursor->phase = AFTER_COLON;
        return taken_if(byte == ':');
    case CLOSED:
        return REFUSED;
    default:
        break;
    }
    if (byte <= ' ')
        return taken_if((phase != AFTER_VALUE || may_close(shape, cursor)) && gap_take(&cursor->gap, byte, depth + 1));
    bool has_gap = cursor->gap.newlines || cursor->gap.spaces;
    cursor->gap = (struct gap){0};
    if ((phase == OPENED || phase == AFTER_VALUE) && byte == (is_array ? ']' : '}')) {
        cursor->phase = CLOSED;
        return taken_if(may_close(shape, cursor));
    }
    if (phase == AFTER_VALUE) {
        cursor->phase = AFTER_COMMA;
        return taken_if(byte == ',' && !has_gap && may_go_on(shape, cursor, depth));
    }
    if (phase != AFTER_COLON)
        return start_entry(shape, cursor, byte, depth);
    cursor->phase = AFTER_VALUE;
    return DESCENDS;
}

/* ---- Any shape ---- */

enum move cursor_take(struct cursor *cursor, uint8_t byte, uint32_t depth)
{
    const struct shape *shape = cursor->shape;
    switch (shape->kind) {
    case SHAPE_LITERALS:
        return taken_if(literals_take(&shape->literals, &cursor->literal, byte));
    case SHAPE_NUMBER:
        return taken_if(number_take(&shape->number, &cursor->number, byte));
    case SHAPE_STRING:
        return taken_if(quoted_take(&shape->string, &cursor->string, byte));
    default:
        return take_in_container(shape, &cursor->container, byte, depth);
    }
}

bool cursor_is_complete(const struct cursor *cursor)
{
    const struct shape *shape = cursor->shape;
    switch (shape->kind) {
    case SHAPE_LITERALS:
        return literals_completed(&shape->literals, &cursor->literal) != NULL;
    case SHAPE_NUMBER:
        return number_is_complete(&shape->number, &cursor->number);
    case SHAPE_STRING:
        return quoted_is_complete(&cursor->string);
    default:
        return cursor->container.phase == CLOSED;
    }
}

/* A digit is tried at each power of ten, and the start of a key may pass over all the properties. */
uint32_t cursor_cost(const struct cursor *cursor)
{
    enum { COST_OF_A_DIGIT = 16, COST_OF_A_KEY = 4, PROPERTIES_PER_COST = 16 };
    const struct shape *shape = cursor->shape;
    if (shape->kind == SHAPE_OBJECT)
        return COST_OF_A_KEY + shape->object.keys.count / PROPERTIES_PER_COST;
    return shape->kind == SHAPE_NUMBER ? COST_OF_A_DIGIT : 1;
}

int64_t cursor_plain_room(const struct cursor *cursor)
{
    const struct shape *shape = cursor->shape;
    if (shape->kind == SHAPE_OBJECT && cursor->container.phase == IN_KEY && cursor->container.may_be_other)
        return quoted_plain_room(&shape->object.other_keys, &cursor->container.other_key);
    return shape->kind == SHAPE_STRING ? quoted_plain_room(&shape->string, &cursor->string) : -1;
}
