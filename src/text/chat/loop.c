#include "text/chat/loop.h"

struct loop {
    const struct node *node;
    struct scope *outer;
    struct list items;    /* those that have passed the condition */
    struct list untested; /* those that are still to meet it */
    uint32_t index, depth;
    struct value last_seen; /* by loop.changed() */
};

/* The condition is tested no sooner than it must be, since the body may change what it reads. */
static bool has_item(struct run *run, struct loop *loop, size_t index)
{
    while (index >= loop->items.length && loop->untested.length) {
        struct value item = loop->untested.items[0];
        loop->untested = list_from(loop->untested, 1);
        struct scope *scope = scope_within(run, loop->outer);
        scope_assign(run, scope, loop->node->target, item);
        if (value_truth(evaluate_expression(run, scope, loop->node->condition)))
            list_add(run, &loop->items, item);
    }
    return index < loop->items.length;
}

enum flow loop_execute(struct run *run, struct scope *scope, const struct node *node, struct value subject,
                       uint32_t depth, struct string *out)
{
    static rune name[] = {'l', 'o', 'o', 'p'};
    struct loop *loop = run_allocate(run, 1, sizeof *loop);
    *loop = (struct loop){.node = node, .outer = scope, .depth = depth};
    *(node->condition ? &loop->untested : &loop->items) = value_items(run, subject);

    struct scope *inner = scope_within(run, scope);
    bool has_finished_a_turn = false;
    enum flow flow = FLOW_ON;
    for (uint32_t index = 0; flow != FLOW_BREAK && has_item(run, loop, index); index++) {
        run->line = node->line;
        loop->index = index;
        list_clear(&inner->variables);
        dict_set(run, &inner->variables, STRING(((struct string){name, 4, 0})),
                 (struct value){.kind = KIND_LOOP, .loop = loop});
        scope_assign(run, inner, node->target, loop->items.items[index]);
        flow = execute_statements(run, inner, node->body, out);
        has_finished_a_turn |= flow == FLOW_ON;
    }
    return has_finished_a_turn ? FLOW_ON : execute_statements(run, scope_within(run, scope), node->otherwise, out);
}

static size_t length_of(struct run *run, struct loop *loop)
{
    has_item(run, loop, SIZE_MAX);
    return loop->items.length;
}

struct value loop_attribute(struct run *run, struct loop *loop, struct string name)
{
    size_t index = loop->index;
    bool from_zero = string_at(name, name.length - 1) == '0';
    struct string stem = string_between(name, 0, name.length - from_zero);
    if (string_is(stem, "index"))
        return INTEGER(index + !from_zero);
    if (string_is(stem, "revindex"))
        return INTEGER(length_of(run, loop) - index - from_zero);
    if (string_is(stem, "depth"))
        return INTEGER(loop->depth + !from_zero);
    if (string_is(name, "length"))
        return INTEGER(length_of(run, loop));
    if (string_is(name, "first"))
        return BOOLEAN(index == 0);
    if (string_is(name, "last"))
        return BOOLEAN(!has_item(run, loop, index + 1));
    if (string_is(name, "previtem") && index > 0)
        return loop->items.items[index - 1];
    if (string_is(name, "nextitem") && has_item(run, loop, index + 1))
        return loop->items.items[index + 1];
    return ABSENT;
}

struct value loop_call(struct run *run, const struct loop *loop, struct arguments arguments)
{
    if (!(loop->node->flags & FLAG_RECURSIVE) || arguments.positional.length != 1)
        run_fail(run, "only a recursive loop can be called, and with one argument");
    struct string out = {0};
    run_enter(run);
    loop_execute(run, loop->outer, loop->node, arguments.positional.items[0], loop->depth + 1, &out);
    run_leave(run);
    return STRING(out);
}

static struct value cycle(struct run *run, const struct call *call)
{
    struct list choices = call->rest.positional;
    if (choices.length == 0)
        run_fail(run, "cycle has nothing to cycle through");
    return choices.items[call->self.loop->index % choices.length];
}

static struct value changed(struct run *run, const struct call *call)
{
    struct value before = call->self.loop->last_seen;
    call->self.loop->last_seen = COLLECTION(KIND_TUPLE, call->rest.positional);
    return BOOLEAN(!value_equal(run, before, call->self.loop->last_seen));
}

const struct builtin loop_methods[] = {
    {"cycle", cycle, {"*"}, 0},
    {"changed", changed, {"*"}, 0},
    {0},
};
