#include "text/chat/access.h"

#include "base/numeric.h"
#include "text/chat/builtins.h"
#include "text/chat/loop.h"

static const struct builtin *const methods_of[KIND_BUILTIN + 1] = {
    [KIND_STRING] = string_methods, [KIND_LIST] = list_methods, [KIND_TUPLE] = list_methods,
    [KIND_DICT] = dict_methods,     [KIND_LOOP] = loop_methods,
};

static struct value own_attribute(struct run *run, struct value value, struct string name)
{
    const struct builtin *method = methods_of[value.kind] ? builtin_find(methods_of[value.kind], name) : NULL;
    if (method && !method->function)
        return UNDEFINED(name);
    if (method) {
        struct value *self = run_allocate(run, 1, sizeof *self);
        *self = value;
        return (struct value){.kind = KIND_BUILTIN, .builtin = method, .self = self};
    }
    if (value.kind == KIND_NAMESPACE)
        return dict_get(run, *value.shared, STRING(name));
    return value.kind == KIND_LOOP ? loop_attribute(run, value.loop, name) : ABSENT;
}

static bool is_indexed(struct value value)
{
    return value.kind == KIND_STRING || is_list_or_tuple(value) || value.kind == KIND_RANGE;
}

static struct value own_item(struct run *run, struct value value, struct value key)
{
    if (value.kind == KIND_DICT && key.kind != KIND_LIST && key.kind != KIND_DICT)
        return dict_get(run, value.list, key);
    if (!is_indexed(value) || !is_integer(key))
        return ABSENT;
    int64_t length = (int64_t)value_length(run, value), index = key.integer + (key.integer < 0 ? length : 0);
    if (index < 0 || index >= length)
        return ABSENT;
    return holds_list(value) ? value.list.items[index]
                             : string_like(value, string_between(value.string, index, index + 1));
}

struct value value_attribute(struct run *run, struct value value, struct string name)
{
    value_need_defined(run, value);
    struct value part = own_attribute(run, value, name);
    return is_given(part) ? part : value_or(own_item(run, value, STRING(name)), UNDEFINED(name));
}

struct value value_item(struct run *run, struct value value, struct value key)
{
    value_need_defined(run, value);
    struct value part = own_item(run, value, key);
    if (is_given(part) || key.kind != KIND_STRING)
        return value_or(part, UNDEFINED((struct string){0}));
    return value_or(own_attribute(run, value, key.string), UNDEFINED(key.string));
}

/* Stepping backward, the bounds run from -1 to length - 1. */
static int64_t clamped(struct run *run, struct value bound, int64_t length, bool is_backward, int64_t otherwise)
{
    if (!is_set(bound))
        return otherwise;
    int64_t index = value_integer(run, bound);
    return index < 0 ? MAX(index + length, -(int64_t)is_backward) : MIN(index, length - is_backward);
}

size_t slice_bound(struct run *run, struct value bound, size_t length, size_t otherwise)
{
    return clamped(run, bound, (int64_t)length, false, (int64_t)otherwise);
}

struct value value_slice(struct run *run, struct value value, struct value start, struct value stop, struct value step)
{
    if (!is_indexed(value))
        value_mismatch(run, value, "something to slice");
    int64_t length = (int64_t)value_length(run, value), stride = is_set(step) ? value_integer(run, step) : 1;
    if (stride == 0)
        run_fail(run, "a slice's step cannot be zero");
    bool is_backward = stride < 0;
    int64_t from = clamped(run, start, length, is_backward, is_backward ? length - 1 : 0);
    int64_t to = clamped(run, stop, length, is_backward, is_backward ? -1 : length);
    if (stride == 1 && value.kind == KIND_STRING)
        return string_like(value, string_between(value.string, from, to));
    if (stride == 1)
        return COLLECTION(value.kind, list_from((struct list){value.list.items, to, 0}, from));

    struct value slice = {.kind = value.kind, .is_markup = value.is_markup};
    for (int64_t i = from; is_backward ? i > to : i < to; i += MIN(stride, length))
        if (value.kind == KIND_STRING)
            string_add_rune(run, &slice.string, value.string.runes[i]);
        else
            list_add(run, &slice.list, value.list.items[i]);
    return slice;
}
