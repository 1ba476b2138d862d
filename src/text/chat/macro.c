/* Calling a macro. */
#include "text/chat/interpreter.h"

static void define(struct run *run, struct scope *scope, struct string name, struct value value)
{
    dict_set(run, &scope->variables, STRING(name), value);
}

/* Defines the parameters that have an argument, and returns the arguments that are left. */
static struct arguments bind(struct run *run, struct scope *scope, const struct node *macro, struct arguments arguments)
{
    struct arguments rest = {arguments.positional, {0}};
    const struct node *unbound = macro->arguments;
    for (; unbound && rest.positional.length; unbound = unbound->next) {
        define(run, scope, unbound->name, rest.positional.items[0]);
        rest.positional = list_from(rest.positional, 1);
    }
    for (size_t i = 0; i < arguments.named.length; i += 2) {
        const struct value *entry = &arguments.named.items[i];
        const struct node *parameter = unbound;
        for (; parameter && !string_equal(run, parameter->name, entry[0].string); parameter = parameter->next)
            run_spend(run, 1);
        bool is_taken = parameter || (macro->flags & FLAG_CALLER && string_is(entry[0].string, "caller"));
        dict_set(run, is_taken ? &scope->variables : &rest.named, entry[0], entry[1]);
    }
    return rest;
}

struct value macro_call(struct run *run, struct value macro, struct arguments arguments)
{
    const struct node *node = macro.macro;
    struct scope *scope = scope_within(run, macro.scope);
    struct arguments rest = bind(run, scope, node, arguments);
    if (node->flags & FLAG_VARARGS)
        define(run, scope, string_of(run, "varargs"), COLLECTION(KIND_TUPLE, rest.positional));
    else if (rest.positional.length)
        run_fail(run, "the macro '%s' got too many arguments", string_shown(run, node->name));
    if (node->flags & FLAG_KWARGS)
        define(run, scope, string_of(run, "kwargs"), COLLECTION(KIND_DICT, rest.named));
    else if (rest.named.length)
        run_fail(run, "the macro '%s' got the unexpected argument '%s'", string_shown(run, node->name),
                 string_shown(run, rest.named.items[0].string));

    for (const struct node *parameter = node->arguments; parameter; parameter = parameter->next) {
        run_spend(run, 1);
        if (!is_given(dict_get(run, scope->variables, STRING(parameter->name))))
            define(run, scope, parameter->name,
                   parameter->subject ? evaluate_expression(run, scope, parameter->subject)
                                      : UNDEFINED(parameter->name));
    }
    return evaluate_expression(run, scope, node->body);
}
