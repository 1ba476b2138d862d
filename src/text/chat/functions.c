/* The functions that every template can call: Jinja's, and those that transformers adds. */
#include <time.h>

#include "text/chat/builtins.h"
#include "text/chat/print.h"

enum { MAX_RANGE = 100000 }; /* the sandbox's own limit */

static struct value range(struct run *run, const struct call *call)
{
    bool has_start = is_given(call->given[1]);
    int64_t next = has_start ? value_integer(run, call->given[0]) : 0,
            stop = value_integer(run, call->given[has_start]);
    int64_t step = value_integer(run, value_or(call->given[2], INTEGER(1)));
    if (step == 0)
        run_fail(run, "a range's step cannot be zero");
    struct value numbers = {.kind = KIND_RANGE};
    for (bool is_past = false; !is_past && (step > 0 ? next < stop : next > stop);) {
        if (numbers.list.length == MAX_RANGE)
            run_refuse(run, "a range is longer than the limit of %d numbers", MAX_RANGE);
        list_add(run, &numbers.list, INTEGER(next));
        is_past = __builtin_add_overflow(next, step, &next);
    }
    return numbers;
}

static void add_pairs(struct run *run, struct list *dict, struct value source)
{
    struct list pairs = source.kind == KIND_DICT ? dict_view(run, source.list, KIND_ITEMS) : value_items(run, source);
    for (size_t i = 0; i < pairs.length; i++) {
        run_spend(run, 1);
        struct list pair = value_items(run, pairs.items[i]);
        if (pair.length != 2)
            run_fail(run, "a dict is made of pairs");
        dict_set(run, dict, pair.items[0], pair.items[1]);
    }
}

/* The variant is its kind. */
static struct value mapping(struct run *run, const struct call *call)
{
    struct list dict = {0};
    if (call->rest.positional.length > 1)
        run_fail(run, "a dict is made from one mapping at most");
    if (call->rest.positional.length)
        add_pairs(run, &dict, call->rest.positional.items[0]);
    add_pairs(run, &dict, COLLECTION(KIND_DICT, call->rest.named));
    return call->variant == KIND_DICT ? COLLECTION(KIND_DICT, dict) : value_shared(run, KIND_NAMESPACE, dict);
}

static struct value raise_exception(struct run *run, const struct call *call)
{
    run_fail(run, "%s", string_shown(run, printed(run, call->given[0])));
}

static struct value strftime_now(struct run *run, const struct call *call)
{
    struct string format = value_string(run, call->given[0]), out = {0};
    const char *pattern = string_utf8(run, format).bytes;
    if (strstr(pattern, "%f") || strstr(pattern, "%z") || strstr(pattern, "%Z"))
        run_refuse(run, "%%f, %%z and %%Z are not supported in strftime_now");
    run_spend(run, 100 + format.length);
    char text[1024];
    struct tm now;
    size_t length = localtime_r(&(time_t){time(NULL)}, &now) ? strftime(text, sizeof text, pattern, &now) : 0;
    if (length == 0 && format.length > 0)
        run_refuse(run, "the date is longer than the limit of %zu bytes", sizeof text - 1);
    string_add_utf8(run, &out, (struct span){text, length}, string_origin(run, format));
    return STRING(out);
}

const struct builtin global_functions[] = {
    {"dict", mapping, {"*"}, KIND_DICT},
    {"namespace", mapping, {"*"}, KIND_NAMESPACE},
    {"raise_exception", raise_exception, {"message"}, 0},
    {"range", range, {"start", "stop?", "step?"}, 0},
    {"strftime_now", strftime_now, {"format"}, 0},
    {0},
};
