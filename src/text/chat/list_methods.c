/* The methods of lists and dicts. The sandbox allows none that would change one. */
#include "text/chat/builtins.h"

static struct value copy(struct run *run, const struct call *call)
{
    (void)run;
    return call->self;
}

static struct value count_of(struct run *run, const struct call *call)
{
    size_t count = 0;
    for (size_t i = 0; i < call->self.list.length; i++)
        count += value_equal(run, call->self.list.items[i], call->given[0]);
    return INTEGER(count);
}

static struct value index_of(struct run *run, const struct call *call)
{
    for (size_t i = 0; i < call->self.list.length; i++)
        if (value_equal(run, call->self.list.items[i], call->given[0]))
            return INTEGER(i);
    run_fail(run, "the item is not in the list");
}

const struct builtin list_methods[] = {
    {"copy", copy, {0}, 0},
    {"count", count_of, {"value"}, 0},
    {"index", index_of, {"value"}, 0},
    {0},
};

static struct value get(struct run *run, const struct call *call)
{
    return value_or(dict_get(run, call->self.list, call->given[0]), value_or(call->given[1], NONE));
}

static struct value view(struct run *run, const struct call *call)
{
    return COLLECTION(call->variant, dict_view(run, call->self.list, call->variant));
}

const struct builtin dict_methods[] = {
    {"copy", copy, {0}, 0},
    {"get", get, {"key", "default?"}, 0},
    {"items", view, {0}, KIND_ITEMS},
    {"keys", view, {0}, KIND_KEYS},
    {"values", view, {0}, KIND_VALUES},
    /* These are undefined, but still hide the items of the same name. */
    {.name = "clear"},
    {.name = "pop"},
    {.name = "popitem"},
    {.name = "setdefault"},
    {.name = "update"},
    {0},
};
