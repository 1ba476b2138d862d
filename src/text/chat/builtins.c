#include "text/chat/builtins.h"

#include "text/chat/print.h"

const struct builtin *builtin_find(const struct builtin *table, struct string name)
{
    uint32_t initial = string_at(name, 0);
    for (; table->name; table++)
        if ((uint8_t)table->name[0] == initial && string_is(name, table->name))
            return table;
    return NULL;
}

static bool is_named(const char *parameter, struct string name)
{
    size_t length = strcspn(parameter, "?");
    for (size_t i = 0; i < length; i++)
        if (string_at(name, i) != (uint8_t)parameter[i])
            return false;
    return name.length == length;
}

struct value builtin_call(struct run *run, const struct builtin *builtin, struct value self, struct arguments arguments)
{
    const char *const *parameters = builtin->parameters;
    struct call call = {.self = self, .variant = builtin->variant};
    size_t count = 0;
    for (; parameters[count] && parameters[count][0] != '*'; count++)
        call.given[count] = count < arguments.positional.length ? arguments.positional.items[count] : ABSENT;
    call.rest.positional = list_from(arguments.positional, count);
    bool takes_others = parameters[count];
    if (call.rest.positional.length && !takes_others)
        run_fail(run, "%s takes at most %zu arguments", builtin->name, count);

    for (size_t i = 0; i < arguments.named.length; i += 2) {
        const struct value *entry = &arguments.named.items[i];
        size_t index = 0;
        while (index < count && !is_named(parameters[index], entry[0].string))
            index++;
        if (index < count && !is_given(call.given[index]))
            call.given[index] = entry[1];
        else if (index == count && takes_others)
            dict_set(run, &call.rest.named, entry[0], entry[1]);
        else
            run_fail(run, "%s got the unexpected argument '%s'", builtin->name, string_shown(run, entry[0].string));
    }
    for (size_t i = 0; i < count; i++)
        if (!is_given(call.given[i]) && !strchr(parameters[i], '?'))
            run_fail(run, "%s lacks its argument '%s'", builtin->name, parameters[i]);

    run_enter(run);
    struct value result = builtin->function(run, &call);
    run_leave(run);
    return result;
}

struct value apply_filter(struct run *run, struct string name, struct value subject, struct arguments arguments)
{
    const struct builtin *filter = builtin_find(text_filters, name);
    if (filter)
        return builtin_call(run, filter, string_like(subject, printed(run, subject)), arguments);
    if (!(filter = builtin_find(value_filters, name)) && !(filter = builtin_find(list_filters, name)))
        run_refuse(run, "the filter '%s' is not supported", string_shown(run, name));
    return builtin_call(run, filter, subject, arguments);
}

struct value apply_test(struct run *run, struct string name, struct value subject, struct arguments arguments)
{
    const struct builtin *test = builtin_find(value_tests, name);
    if (!test)
        run_refuse(run, "the test '%s' is not supported", string_shown(run, name));
    return builtin_call(run, test, subject, arguments);
}
