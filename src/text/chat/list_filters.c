/* The filters that go through a collection. */
#include <stdlib.h>

#include "text/chat/access.h"
#include "text/chat/builtins.h"
#include "text/chat/letters.h"
#include "text/chat/operators.h"
#include "text/chat/print.h"

/* Follows a path such as "function.name" or "parts.0". */
static struct value part_at(struct run *run, struct value value, struct value path, struct value otherwise)
{
    if (path.kind != KIND_STRING)
        return is_set(path) ? value_item(run, value, path) : value;
    for (size_t start = 0, end = 0; start <= path.string.length; start = ++end) {
        bool is_index = true;
        for (; end < path.string.length && string_at(path.string, end) != '.'; end++)
            is_index &= code_is_among(string_at(path.string, end), "0123456789");
        run_spend(run, 1 + end - start);
        struct string name = string_between(path.string, start, end);
        value = value_item(run, value,
                           is_index && name.length ? INTEGER(strtoll(string_utf8(run, name).bytes, NULL, 10))
                                                   : STRING(name));
        if (value.kind == KIND_UNDEFINED && is_set(otherwise))
            value = otherwise;
    }
    return value;
}

static struct list parts_at(struct run *run, struct list items, struct value path, struct value otherwise)
{
    struct list parts = {0};
    for (size_t i = 0; i < items.length; i++)
        list_add(run, &parts, part_at(run, items.items[i], path, otherwise));
    return parts;
}

/* What items are compared by. */
static struct list keys_of(struct run *run, struct list items, struct value path, struct value is_case_sensitive)
{
    if (path.kind == KIND_STRING && string_find(run, path.string, string_of(run, ","), SIDE_LEFT) != NOT_FOUND)
        run_refuse(run, "comparing by several attributes is not supported");
    struct list keys = parts_at(run, items, path, ABSENT);
    for (size_t i = 0; i < keys.length && !value_truth(is_case_sensitive); i++)
        if (keys.items[i].kind == KIND_STRING)
            keys.items[i].string = string_recased(run, keys.items[i].string, CASING_LOWER);
    return keys;
}

static bool precedes(struct run *run, struct value a, struct value b, bool descending)
{
    return !value_equal(run, a, b) && value_order(run, a, b) * (descending ? -1 : 1) < 0;
}

/* By merging, since a comparison may fail, and qsort cannot be left halfway. */
struct list list_sorted(struct run *run, struct list items, struct list keys, bool descending)
{
    size_t count = items.length;
    uint32_t *order = run_allocate(run, count, sizeof *order), *merged = run_allocate(run, count, sizeof *merged);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t middle = width; middle < count; middle += 2 * width) {
            size_t start = middle - width, end = middle + width < count ? middle + width : count;
            for (size_t left = start, right = middle, i = start; i < end; i++) {
                bool takes_right = left == middle || (right < end && precedes(run, keys.items[order[right]],
                                                                              keys.items[order[left]], descending));
                merged[i] = order[takes_right ? right++ : left++];
            }
            memcpy(order + start, merged + start, (end - start) * sizeof *order);
        }
    }
    struct list sorted = {0};
    for (size_t i = 0; i < count; i++)
        list_add(run, &sorted, items.items[order[i]]);
    return sorted;
}

static struct value sort(struct run *run, const struct call *call)
{
    struct list items = value_items(run, call->self), keys = keys_of(run, items, call->given[2], call->given[1]);
    return COLLECTION(KIND_LIST, list_sorted(run, items, keys, value_truth(call->given[0])));
}

static struct value sort_dict(struct run *run, const struct call *call)
{
    struct string by = value_string(run, value_or(call->given[1], STRING(string_of(run, "key"))));
    if (!string_is(by, "key") && !string_is(by, "value"))
        run_fail(run, "dictsort sorts by 'key' or by 'value'");
    struct list items = dict_view(run, value_dict(run, call->self), KIND_ITEMS);
    struct list keys = keys_of(run, items, INTEGER(string_is(by, "value")), call->given[0]);
    return COLLECTION(KIND_LIST, list_sorted(run, items, keys, value_truth(call->given[2])));
}

/* The variant says whether it is the greatest. */
static struct value extreme(struct run *run, const struct call *call)
{
    struct list items = value_items(run, call->self), keys = keys_of(run, items, call->given[1], call->given[0]);
    size_t best = 0;
    for (size_t i = 1; i < items.length; i++)
        if (precedes(run, keys.items[i], keys.items[best], call->variant))
            best = i;
    return items.length ? items.items[best] : UNDEFINED((struct string){0});
}

static struct value unique(struct run *run, const struct call *call)
{
    struct list items = value_items(run, call->self), keys = keys_of(run, items, call->given[1], call->given[0]);
    struct list firsts = {0};
    for (size_t i = 0; i < items.length; i++)
        if (!is_given(dict_get(run, firsts, keys.items[i])))
            dict_set(run, &firsts, keys.items[i], items.items[i]);
    return value_shared(run, KIND_GENERATOR, dict_view(run, firsts, KIND_VALUES));
}

static struct value sum(struct run *run, const struct call *call)
{
    struct list terms = parts_at(run, value_items(run, call->self), call->given[0], ABSENT);
    struct value total = value_or(call->given[1], INTEGER(0));
    for (size_t i = 0; i < terms.length; i++)
        total = operate(run, OPERATION_ADD, total, terms.items[i]);
    return total;
}

static struct value join(struct run *run, const struct call *call)
{
    struct list items = parts_at(run, value_items(run, call->self), call->given[1], ABSENT);
    struct string out = {0}, separator = printed(run, value_or(call->given[0], STRING(out)));
    for (size_t i = 0; i < items.length; i++) {
        string_add_copies(run, &out, separator, i > 0);
        string_add(run, &out, printed(run, items.items[i]));
    }
    return STRING(out);
}

/* map and select take whatever is false as empty. */
static struct list items_if_any(struct run *run, struct value value)
{
    return value_truth(value) ? value_items(run, value) : (struct list){0};
}

static struct value map(struct run *run, const struct call *call)
{
    struct list items = items_if_any(run, call->self), results = {0};
    struct value path = dict_get_named(call->rest.named, "attribute");
    if (!call->rest.positional.length && is_given(path))
        return value_shared(run, KIND_GENERATOR,
                            parts_at(run, items, path, dict_get_named(call->rest.named, "default")));
    if (!call->rest.positional.length)
        run_fail(run, "map needs a filter or an attribute");
    struct string filter = value_string(run, call->rest.positional.items[0]);
    struct arguments arguments = {list_from(call->rest.positional, 1), call->rest.named};
    for (size_t i = 0; i < items.length; i++)
        list_add(run, &results, apply_filter(run, filter, items.items[i], arguments));
    return value_shared(run, KIND_GENERATOR, results);
}

/* The variant is the verdict that keeps an item. */
static struct value sift(struct run *run, const struct call *call)
{
    struct list items = items_if_any(run, call->self), test = call->rest.positional, kept = {0};
    struct arguments arguments = {list_from(test, 1), call->rest.named};
    for (size_t i = 0; i < items.length; i++) {
        run_spend(run, 1);
        struct value verdict = part_at(run, items.items[i], call->given[0], ABSENT);
        if (test.length)
            verdict = apply_test(run, value_string(run, test.items[0]), verdict, arguments);
        if (value_truth(verdict) == call->variant)
            list_add(run, &kept, items.items[i]);
    }
    return value_shared(run, KIND_GENERATOR, kept);
}

static struct value first(struct run *run, const struct call *call)
{
    struct list items = value_items(run, call->self);
    if (call->self.kind == KIND_GENERATOR)
        *call->self.shared = list_from(items, 1);
    return items.length ? items.items[0] : UNDEFINED((struct string){0});
}

static struct value last(struct run *run, const struct call *call)
{
    size_t length = value_length(run, call->self);
    return length ? value_items(run, call->self).items[length - 1] : UNDEFINED((struct string){0});
}

static struct value reverse(struct run *run, const struct call *call)
{
    if (call->self.kind == KIND_STRING)
        return value_slice(run, call->self, ABSENT, ABSENT, INTEGER(-1));
    struct list items = list_reversed(run, value_items(run, call->self));
    return call->self.kind == KIND_GENERATOR ? COLLECTION(KIND_LIST, items) : value_shared(run, KIND_GENERATOR, items);
}

static struct value batch(struct run *run, const struct call *call)
{
    struct list items = value_items(run, call->self), rows = {0};
    int64_t width = value_integer(run, call->given[0]);
    if (width < 1)
        run_refuse(run, "a batch of no items is not supported");
    for (size_t i = 0; i < items.length;) {
        struct list row = {0};
        for (; row.length < width && (i < items.length || is_set(call->given[1])); i++)
            list_add(run, &row, i < items.length ? items.items[i] : call->given[1]);
        list_add(run, &rows, COLLECTION(KIND_LIST, row));
    }
    return value_shared(run, KIND_GENERATOR, rows);
}

static struct value to_list(struct run *run, const struct call *call)
{
    return COLLECTION(KIND_LIST, value_items(run, call->self));
}

static struct value length(struct run *run, const struct call *call)
{
    return INTEGER(value_length(run, call->self));
}

static struct value entries(struct run *run, const struct call *call)
{
    struct list dict = call->self.kind == KIND_UNDEFINED ? (struct list){0} : value_dict(run, call->self);
    return value_shared(run, KIND_GENERATOR, dict_view(run, dict, KIND_ITEMS));
}

const struct builtin list_filters[] = {
    {"batch", batch, {"linecount", "fill_with?"}, 0},
    {"count", length, {0}, 0},
    {"dictsort", sort_dict, {"case_sensitive?", "by?", "reverse?"}, 0},
    {"first", first, {0}, 0},
    {"items", entries, {0}, 0},
    {"join", join, {"d?", "attribute?"}, 0},
    {"last", last, {0}, 0},
    {"length", length, {0}, 0},
    {"list", to_list, {0}, 0},
    {"map", map, {"*"}, 0},
    {"max", extreme, {"case_sensitive?", "attribute?"}, true},
    {"min", extreme, {"case_sensitive?", "attribute?"}, false},
    {"reject", sift, {"*"}, false},
    {"rejectattr", sift, {"attribute", "*"}, false},
    {"reverse", reverse, {0}, 0},
    {"select", sift, {"*"}, true},
    {"selectattr", sift, {"attribute", "*"}, true},
    {"sort", sort, {"reverse?", "case_sensitive?", "attribute?"}, 0},
    {"sum", sum, {"attribute?", "start?"}, 0},
    {"unique", unique, {"case_sensitive?", "attribute?"}, 0},
    {0},
};
