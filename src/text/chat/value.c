#include "text/chat/value.h"

#include <math.h>

/* As in a string, a vacant item follows the longest of the lists that share an array. */
void list_add(struct run *run, struct list *list, struct value item)
{
    if (list->length + 1 >= list->capacity || is_given(list->items[list->length])) {
        list->capacity = list->length + list->length / 2 + 3;
        struct value *items = run_allocate(run, list->capacity, sizeof *items);
        if (list->length)
            memcpy(items, list->items, list->length * sizeof *items);
        list->items = items;
    }
    list->items[list->length++] = item;
    list->items[list->length] = ABSENT;
}

void list_add_all(struct run *run, struct list *list, struct list more)
{
    for (size_t i = 0; i < more.length; i++)
        list_add(run, list, more.items[i]);
}

struct list list_reversed(struct run *run, struct list list)
{
    struct list reversed = {0};
    for (size_t i = list.length; i-- > 0;)
        list_add(run, &reversed, list.items[i]);
    return reversed;
}

void list_clear(struct list *list)
{
    if (list->length)
        list->items[0] = ABSENT;
    list->length = 0;
}

static struct value *dict_find(struct run *run, struct list dict, struct value key)
{
    if (key.kind == KIND_LIST || key.kind == KIND_DICT)
        value_mismatch(run, key, "a key");
    run_scan(run, 2 * (size_t)dict.length);
    for (size_t i = 0; i < dict.length; i += 2) {
        const struct value *other = &dict.items[i];
        bool are_names = key.kind == KIND_STRING && other->kind == KIND_STRING;
        if (are_names ? other->string.length == key.string.length && string_equal(run, other->string, key.string)
                      : value_equal(run, *other, key))
            return &dict.items[i + 1];
    }
    return NULL;
}

void dict_set(struct run *run, struct list *dict, struct value key, struct value value)
{
    struct value *slot = dict_find(run, *dict, key);
    if (slot) {
        *slot = value;
    } else {
        list_add(run, dict, key);
        list_add(run, dict, value);
    }
}

struct value dict_get(struct run *run, struct list dict, struct value key)
{
    const struct value *slot = dict_find(run, dict, key);
    return slot ? *slot : ABSENT;
}

struct value dict_get_named(struct list dict, const char *name)
{
    for (size_t i = 0; i < dict.length; i += 2)
        if (dict.items[i].kind == KIND_STRING && string_is(dict.items[i].string, name))
            return dict.items[i + 1];
    return ABSENT;
}

struct list dict_view(struct run *run, struct list dict, enum kind view)
{
    struct list list = {0};
    for (size_t i = 0; i < dict.length; i += 2) {
        struct value item = {.kind = KIND_TUPLE, .list = {dict.items + i, 2, 0}};
        list_add(run, &list, view == KIND_ITEMS ? item : dict.items[i + (view == KIND_VALUES)]);
    }
    return list;
}

struct value value_shared(struct run *run, enum kind kind, struct list list)
{
    struct list *shared = run_allocate(run, 1, sizeof *shared);
    *shared = list;
    return (struct value){.kind = kind, .shared = shared};
}

const char *value_type(struct value value)
{
    static const char *const names[] = {
        [KIND_ABSENT] = "nothing",      [KIND_UNDEFINED] = "Undefined", [KIND_NONE] = "NoneType",
        [KIND_BOOLEAN] = "bool",        [KIND_INTEGER] = "int",         [KIND_FLOAT] = "float",
        [KIND_STRING] = "str",          [KIND_LIST] = "list",           [KIND_TUPLE] = "tuple",
        [KIND_RANGE] = "range",         [KIND_KEYS] = "dict_keys",      [KIND_VALUES] = "dict_values",
        [KIND_ITEMS] = "dict_items",    [KIND_DICT] = "dict",           [KIND_GENERATOR] = "generator",
        [KIND_NAMESPACE] = "Namespace", [KIND_LOOP] = "LoopContext",    [KIND_MACRO] = "Macro",
        [KIND_BUILTIN] = "function",
    };
    return names[value.kind];
}

bool value_truth(struct value value)
{
    if (is_number(value))
        return value.kind == KIND_FLOAT ? value.real != 0 : value.integer != 0;
    if (value.kind == KIND_STRING)
        return value.string.length > 0;
    return holds_list(value) ? value.list.length > 0 : value.kind > KIND_NONE;
}

static double number_order(struct value a, struct value b)
{
    /* A long double holds every integer exactly. */
    long double x = a.kind == KIND_FLOAT ? a.real : (long double)a.integer;
    long double y = b.kind == KIND_FLOAT ? b.real : (long double)b.integer;
    return isunordered(x, y) ? NAN : (double)((x > y) - (x < y));
}

static size_t equal_items(struct run *run, struct list a, struct list b)
{
    size_t count = 0;
    while (count < a.length && count < b.length && value_equal(run, a.items[count], b.items[count]))
        count++;
    return count;
}

static bool is_subdict(struct run *run, struct list part, struct list whole)
{
    for (size_t i = 0; i < part.length; i += 2)
        if (!value_equal(run, part.items[i + 1], dict_get(run, whole, part.items[i])))
            return false;
    return true;
}

bool value_equal(struct run *run, struct value a, struct value b)
{
    run_spend(run, 1);
    if (is_number(a) && is_number(b))
        return number_order(a, b) == 0;
    if (a.kind != b.kind || a.kind <= KIND_NONE)
        return a.kind == b.kind;
    if (a.kind == KIND_STRING)
        return string_equal(run, a.string, b.string);
    if (a.kind == KIND_GENERATOR || a.kind == KIND_NAMESPACE)
        return a.shared == b.shared;
    if (!is_list_or_tuple(a) && a.kind != KIND_RANGE && a.kind != KIND_DICT)
        run_refuse(run, "comparing two of %s is not supported", value_type(a));
    run_enter(run);
    bool equal =
        a.list.length == b.list.length &&
        (a.kind == KIND_DICT ? is_subdict(run, a.list, b.list) : equal_items(run, a.list, b.list) == a.list.length);
    run_leave(run);
    return equal;
}

double value_order(struct run *run, struct value a, struct value b)
{
    value_need_defined(run, a);
    value_need_defined(run, b);
    if (is_number(a) && is_number(b))
        return number_order(a, b);
    if (a.kind == KIND_STRING && b.kind == KIND_STRING)
        return string_order(run, a.string, b.string);
    if (a.kind != b.kind || !is_list_or_tuple(a))
        run_fail(run, "%s and %s cannot be put in order", value_type(a), value_type(b));
    size_t same = equal_items(run, a.list, b.list);
    if (same == a.list.length || same == b.list.length)
        return (double)a.list.length - b.list.length;
    run_enter(run);
    double order = value_order(run, a.list.items[same], b.list.items[same]);
    run_leave(run);
    return order;
}

void value_need_defined(struct run *run, struct value value)
{
    if (value.kind == KIND_UNDEFINED)
        run_fail(run, "'%s' is undefined", value.string.length ? string_shown(run, value.string) : "a value");
}

void value_mismatch(struct run *run, struct value value, const char *wanted)
{
    value_need_defined(run, value);
    run_fail(run, "expected %s, but got %s", wanted, value_type(value));
}

int64_t value_integer(struct run *run, struct value value)
{
    if (!is_integer(value))
        value_mismatch(run, value, "an integer");
    return value.integer;
}

double value_real(struct run *run, struct value value)
{
    if (!is_number(value))
        value_mismatch(run, value, "a number");
    return value.kind == KIND_FLOAT ? value.real : (double)value.integer;
}

struct string value_string(struct run *run, struct value value)
{
    if (value.kind != KIND_STRING)
        value_mismatch(run, value, "a string");
    return value.string;
}

struct list value_dict(struct run *run, struct value value)
{
    if (value.kind != KIND_DICT)
        value_mismatch(run, value, "a mapping");
    return value.list;
}

size_t value_length(struct run *run, struct value value)
{
    if (holds_list(value))
        return value.list.length / (value.kind == KIND_DICT ? 2 : 1);
    if (value.kind != KIND_STRING && value.kind != KIND_UNDEFINED)
        value_mismatch(run, value, "something with a length");
    return value.kind == KIND_STRING ? value.string.length : 0;
}

struct list value_items(struct run *run, struct value value)
{
    struct list items = {0};
    if (holds_list(value)) {
        items = value.kind == KIND_DICT ? dict_view(run, value.list, KIND_KEYS) : value.list;
    } else if (value.kind == KIND_STRING) {
        for (size_t i = 0; i < value.string.length; i++)
            list_add(run, &items, STRING(string_between(value.string, i, i + 1)));
    } else if (value.kind == KIND_GENERATOR) {
        items = *value.shared;
        *value.shared = (struct list){0};
    } else if (value.kind != KIND_UNDEFINED) {
        value_mismatch(run, value, "something to loop over");
    }
    return items;
}
