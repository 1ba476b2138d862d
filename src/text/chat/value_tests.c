/* What can follow `is`. */
#include "text/chat/builtins.h"
#include "text/chat/letters.h"
#include "text/chat/operators.h"
#include "text/chat/print.h"

#define ONLY(kind) (1 << (kind))
#define BETWEEN(first, last) (2 * ONLY(last) - ONLY(first))

static struct value has_kind(struct run *run, const struct call *call)
{
    (void)run;
    return BOOLEAN(call->variant & ONLY(call->self.kind));
}

static struct value is_boolean(struct run *run, const struct call *call)
{
    (void)run;
    return BOOLEAN(call->self.kind == KIND_BOOLEAN && call->self.integer == call->variant);
}

static struct value compares(struct run *run, const struct call *call)
{
    return operate(run, call->variant, call->self, call->given[0]);
}

static struct value leaves_remainder(struct run *run, const struct call *call)
{
    struct value remainder = operate(run, OPERATION_REMAINDER, call->self, value_or(call->given[0], INTEGER(2)));
    return BOOLEAN(value_equal(run, remainder, INTEGER(call->variant)));
}

static struct value has_casing(struct run *run, const struct call *call)
{
    return BOOLEAN(string_has_casing(run, printed(run, call->self), call->variant));
}

static struct value is_same(struct run *run, const struct call *call)
{
    struct value a = call->self, b = call->given[0];
    if (a.kind != b.kind || a.kind == KIND_UNDEFINED)
        return BOOLEAN(false);
    if (a.kind == KIND_LIST || a.kind == KIND_DICT)
        return BOOLEAN(a.list.items == b.list.items && a.list.length == b.list.length);
    return BOOLEAN(value_equal(run, a, b));
}

const struct builtin value_tests[] = {
    {"boolean", has_kind, {0}, ONLY(KIND_BOOLEAN)},
    {"callable", has_kind, {0}, ONLY(KIND_UNDEFINED) | BETWEEN(KIND_LOOP, KIND_BUILTIN)},
    {"defined", has_kind, {0}, ~ONLY(KIND_UNDEFINED)},
    {"float", has_kind, {0}, ONLY(KIND_FLOAT)},
    {"integer", has_kind, {0}, ONLY(KIND_INTEGER)},
    {"iterable", has_kind, {0}, ONLY(KIND_UNDEFINED) | BETWEEN(KIND_STRING, KIND_GENERATOR) | ONLY(KIND_LOOP)},
    {"mapping", has_kind, {0}, ONLY(KIND_DICT)},
    {"none", has_kind, {0}, ONLY(KIND_NONE)},
    {"number", has_kind, {0}, BETWEEN(KIND_BOOLEAN, KIND_FLOAT)},
    {"sequence", has_kind, {0}, ONLY(KIND_UNDEFINED) | BETWEEN(KIND_STRING, KIND_RANGE) | ONLY(KIND_DICT)},
    {"string", has_kind, {0}, ONLY(KIND_STRING)},
    {"undefined", has_kind, {0}, ONLY(KIND_UNDEFINED)},
    {"true", is_boolean, {0}, true},
    {"false", is_boolean, {0}, false},
    {"sameas", is_same, {"other"}, 0},
    {"lower", has_casing, {0}, CASING_LOWER},
    {"upper", has_casing, {0}, CASING_UPPER},
    {"divisibleby", leaves_remainder, {"num"}, 0},
    {"even", leaves_remainder, {0}, 0},
    {"odd", leaves_remainder, {0}, 1},
    {"in", compares, {"seq"}, OPERATION_IN},
    {"==", compares, {"other"}, OPERATION_EQUAL},
    {"eq", compares, {"other"}, OPERATION_EQUAL},
    {"equalto", compares, {"other"}, OPERATION_EQUAL},
    {"!=", compares, {"other"}, OPERATION_UNEQUAL},
    {"ne", compares, {"other"}, OPERATION_UNEQUAL},
    {"<", compares, {"other"}, OPERATION_LESS},
    {"lt", compares, {"other"}, OPERATION_LESS},
    {"lessthan", compares, {"other"}, OPERATION_LESS},
    {"<=", compares, {"other"}, OPERATION_AT_MOST},
    {"le", compares, {"other"}, OPERATION_AT_MOST},
    {">", compares, {"other"}, OPERATION_GREATER},
    {"gt", compares, {"other"}, OPERATION_GREATER},
    {"greaterthan", compares, {"other"}, OPERATION_GREATER},
    {">=", compares, {"other"}, OPERATION_AT_LEAST},
    {"ge", compares, {"other"}, OPERATION_AT_LEAST},
    {0},
};
