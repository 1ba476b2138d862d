/* The values of expressions. */
#include "text/chat/access.h"
#include "text/chat/interpreter.h"
#include "text/chat/loop.h"

static struct value look_up(struct run *run, const struct scope *scope, struct string name)
{
    for (; scope; scope = scope->outer) {
        struct value value = dict_get(run, scope->variables, STRING(name));
        if (is_given(value))
            return value;
    }
    const struct builtin *function = builtin_find(global_functions, name);
    return function ? (struct value){.kind = KIND_BUILTIN, .builtin = function} : UNDEFINED(name);
}

static struct list evaluate_each(struct run *run, struct scope *scope, const struct node *node)
{
    struct list values = {0};
    for (; node; node = node->next)
        list_add(run, &values, evaluate_expression(run, scope, node));
    return values;
}

static struct list evaluate_dict(struct run *run, struct scope *scope, const struct node *key)
{
    struct list entries = evaluate_each(run, scope, key), dict = {0};
    for (size_t i = 0; i < entries.length; i += 2)
        dict_set(run, &dict, entries.items[i], entries.items[i + 1]);
    return dict;
}

static struct arguments evaluate_arguments(struct run *run, struct scope *scope, const struct node *node)
{
    struct arguments arguments = {0};
    for (; node; node = node->next) {
        struct value value = evaluate_expression(run, scope, node->kind >= NODE_NAMED ? node->subject : node);
        if (node->kind == NODE_NAMED) {
            dict_set(run, &arguments.named, STRING(node->name), value);
        } else if (node->kind == NODE_SPREAD) {
            list_add_all(run, &arguments.positional, value_items(run, value));
        } else if (node->kind == NODE_SPREAD_NAMED) {
            struct list dict = value_dict(run, value);
            for (size_t i = 0; i < dict.length; i += 2)
                dict_set(run, &arguments.named, STRING(value_string(run, dict.items[i])), dict.items[i + 1]);
        } else {
            list_add(run, &arguments.positional, value);
        }
    }
    return arguments;
}

static struct value call_value(struct run *run, struct value callee, struct arguments arguments)
{
    if (callee.kind == KIND_BUILTIN)
        return builtin_call(run, callee.builtin, callee.self ? *callee.self : ABSENT, arguments);
    if (callee.kind == KIND_MACRO)
        return macro_call(run, callee, arguments);
    if (callee.kind == KIND_LOOP)
        return loop_call(run, callee.loop, arguments);
    if (callee.kind == KIND_UNDEFINED)
        run_refuse(run, "calling '%s' is not supported", string_shown(run, callee.string));
    value_mismatch(run, callee, "something to call");
}

/* a < b < c */
static bool holds_throughout(struct run *run, struct scope *scope, struct value left, const struct node *link)
{
    for (; link; link = link->next) {
        struct value right = evaluate_expression(run, scope, link->arguments);
        if (!value_truth(operate(run, link->operation, left, right)))
            return false;
        left = right;
    }
    return true;
}

/* The nodes that start by evaluating their subject. */
static struct value apply(struct run *run, struct scope *scope, const struct node *node, struct value subject)
{
    switch (node->kind) {
    case NODE_ATTRIBUTE:
        return value_attribute(run, subject, node->name);
    case NODE_ITEM:
        return value_item(run, subject, evaluate_expression(run, scope, node->arguments));
    case NODE_SLICE: {
        struct value start = evaluate_expression(run, scope, node->arguments);
        struct value stop = evaluate_expression(run, scope, node->arguments->next);
        return value_slice(run, subject, start, stop, evaluate_expression(run, scope, node->arguments->next->next));
    }
    case NODE_CALL:
        return call_value(run, subject, evaluate_arguments(run, scope, node->arguments));
    case NODE_FILTER:
        return apply_filter(run, node->name, subject, evaluate_arguments(run, scope, node->arguments));
    case NODE_TEST:
        return apply_test(run, node->name, subject, evaluate_arguments(run, scope, node->arguments));
    case NODE_NOT:
        return BOOLEAN(!value_truth(subject));
    case NODE_SIGN:
        value_real(run, subject);
        return operate(run, OPERATION_MULTIPLY, subject, INTEGER(node->operation == OPERATION_ADD ? 1 : -1));
    case NODE_OPERATION:
        return operate(run, node->operation, subject, evaluate_expression(run, scope, node->arguments));
    case NODE_COMPARISON:
        return BOOLEAN(holds_throughout(run, scope, subject, node->arguments));
    default:
        return value_truth(subject) == (node->kind == NODE_OR) ? subject
                                                               : evaluate_expression(run, scope, node->arguments);
    }
}

static struct value value_of(struct run *run, struct scope *scope, const struct node *node)
{
    switch (node->kind) {
    case NODE_LITERAL:
        return node->value;
    case NODE_NAME:
        return look_up(run, scope, node->name);
    case NODE_LIST:
    case NODE_TUPLE:
        return COLLECTION(node->kind == NODE_LIST ? KIND_LIST : KIND_TUPLE, evaluate_each(run, scope, node->arguments));
    case NODE_DICT:
        return COLLECTION(KIND_DICT, evaluate_dict(run, scope, node->arguments));
    case NODE_CONDITIONAL: {
        bool holds = value_truth(evaluate_expression(run, scope, node->condition));
        const struct node *chosen = holds ? node->subject : node->otherwise;
        return chosen ? evaluate_expression(run, scope, chosen) : UNDEFINED(node->name);
    }
    case NODE_CAPTURE: {
        struct string out = {0};
        execute_statements(run, scope_within(run, scope), node->body, &out);
        return STRING(out);
    }
    case NODE_MACRO:
        return (struct value){.kind = KIND_MACRO, .macro = node, .scope = scope};
    default:
        return apply(run, scope, node, evaluate_expression(run, scope, node->subject));
    }
}

struct value evaluate_expression(struct run *run, struct scope *scope, const struct node *node)
{
    uint32_t outer_line = run->line;
    run->line = node->line;
    run_enter(run);
    struct value value = value_of(run, scope, node);
    run_leave(run);
    run->line = outer_line;
    return value;
}
