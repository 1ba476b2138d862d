/* What statements do. */
#include "text/chat/interpreter.h"
#include "text/chat/loop.h"
#include "text/chat/print.h"

struct scope *scope_within(struct run *run, struct scope *outer)
{
    struct scope *scope = run_allocate(run, 1, sizeof *scope);
    *scope = (struct scope){.outer = outer};
    return scope;
}

void scope_assign(struct run *run, struct scope *scope, const struct node *target, struct value value)
{
    run_spend(run, 1);
    if (target->kind == NODE_NAME) {
        dict_set(run, &scope->variables, STRING(target->name), value);
    } else if (target->kind == NODE_ATTRIBUTE) {
        struct value owner = evaluate_expression(run, scope, target->subject);
        if (owner.kind != KIND_NAMESPACE)
            value_mismatch(run, owner, "a namespace to assign to");
        dict_set(run, owner.shared, STRING(target->name), value);
    } else {
        struct list items = value_items(run, value);
        const struct node *part = target->arguments;
        size_t count = 0;
        for (; part && count < items.length; part = part->next)
            scope_assign(run, scope, part, items.items[count++]);
        if (part || count < items.length)
            run_fail(run, "%u values are too %s to unpack", items.length, part ? "few" : "many");
    }
}

static enum flow execute_with(struct run *run, struct scope *scope, const struct node *node, struct string *out)
{
    struct scope *inner = scope_within(run, scope);
    for (const struct node *set = node->arguments; set; set = set->next)
        scope_assign(run, inner, set->target, evaluate_expression(run, scope, set->subject));
    return execute_statements(run, inner, node->body, out);
}

static enum flow execute(struct run *run, struct scope *scope, const struct node *node, struct string *out)
{
    run->line = node->line;
    switch (node->kind) {
    case NODE_PRINT:
        string_add(run, out, printed(run, evaluate_expression(run, scope, node->subject)));
        return FLOW_ON;
    case NODE_SET:
        scope_assign(run, scope, node->target, evaluate_expression(run, scope, node->subject));
        return FLOW_ON;
    case NODE_IF: {
        bool holds = value_truth(evaluate_expression(run, scope, node->condition));
        return execute_statements(run, scope, holds ? node->body : node->otherwise, out);
    }
    case NODE_FOR:
        return loop_execute(run, scope, node, evaluate_expression(run, scope, node->subject), 0, out);
    case NODE_WITH:
        return execute_with(run, scope, node, out);
    default:
        return node->kind == NODE_BREAK ? FLOW_BREAK : FLOW_CONTINUE;
    }
}

enum flow execute_statements(struct run *run, struct scope *scope, const struct node *node, struct string *out)
{
    run_enter(run);
    enum flow flow = FLOW_ON;
    for (; node && flow == FLOW_ON; node = node->next) {
        run_spend(run, 1);
        flow = execute(run, scope, node, out);
    }
    run_leave(run);
    return flow;
}
