#include "text/chat/operators.h"

#include <math.h>

#include "text/chat/builtins.h"
#include "text/chat/print.h"

const char *const operation_symbols[OPERATION_COUNT] = {"==", "!=", "<", "<=", ">", ">=", "in", "not in",
                                                        "+",  "-",  "~", "*",  "/", "//", "%",  "**"};

static bool contains(struct run *run, struct value whole, struct value part)
{
    if (whole.kind == KIND_STRING)
        return string_find(run, whole.string, value_string(run, part), SIDE_LEFT) != NOT_FOUND;
    if (whole.kind == KIND_DICT)
        return is_given(dict_get(run, whole.list, part));
    struct list items = value_items(run, whole);
    size_t at = 0;
    while (at < items.length && !value_equal(run, items.items[at], part))
        at++;
    if (whole.kind == KIND_GENERATOR)
        *whole.shared = list_from(items, at + 1);
    return at < items.length;
}

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result)
{
    for (*result = 1; exponent > 0; exponent /= 2)
        if ((exponent % 2 && __builtin_mul_overflow(*result, base, result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return true;
    return false;
}

static int64_t integer_arithmetic(struct run *run, enum operation operation, int64_t a, int64_t b)
{
    int64_t result = 0;
    bool overflows;
    if (operation == OPERATION_ADD) {
        overflows = __builtin_add_overflow(a, b, &result);
    } else if (operation == OPERATION_SUBTRACT) {
        overflows = __builtin_sub_overflow(a, b, &result);
    } else if (operation == OPERATION_MULTIPLY) {
        overflows = __builtin_mul_overflow(a, b, &result);
    } else if (operation == OPERATION_POWER) {
        overflows = power_overflows(a, b, &result);
    } else if (!(overflows = a == INT64_MIN && b == -1) && b != 0) {
        bool rounds_down = a % b != 0 && (a < 0) != (b < 0);
        result = operation == OPERATION_REMAINDER ? a % b + rounds_down * b : a / b - rounds_down;
    }
    if (overflows)
        run_refuse(run, "integers of more than 64 bits are not supported");
    return result;
}

static double real_arithmetic(struct run *run, enum operation operation, double a, double b)
{
    switch (operation) {
    case OPERATION_ADD:
        return a + b;
    case OPERATION_SUBTRACT:
        return a - b;
    case OPERATION_MULTIPLY:
        return a * b;
    case OPERATION_DIVIDE:
        return a / b;
    case OPERATION_POWER:
        if (!isfinite(pow(a, b)))
            run_fail(run, "%g to the power of %g is not a real number within range", a, b);
        return pow(a, b);
    default: {
        double rest = fmod(a, b);
        rest = rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
        return operation == OPERATION_REMAINDER ? rest : round((a - rest) / b);
    }
    }
}

static struct value arithmetic(struct run *run, enum operation operation, struct value a, struct value b)
{
    if (operation >= OPERATION_DIVIDE && operation <= OPERATION_REMAINDER && !value_truth(b))
        run_fail(run, "division by zero");
    bool is_whole = is_integer(a) && is_integer(b) && operation != OPERATION_DIVIDE &&
                    (operation != OPERATION_POWER || b.integer >= 0);
    struct value result = is_whole ? INTEGER(integer_arithmetic(run, operation, a.integer, b.integer))
                                   : FLOAT(real_arithmetic(run, operation, value_real(run, a), value_real(run, b)));
    result.is_from_request = a.is_from_request || b.is_from_request;
    return result;
}

static struct value concatenated(struct run *run, struct value a, struct value b)
{
    if (a.is_markup || b.is_markup) {
        a = as_markup(run, a);
        b = as_markup(run, b);
    }
    if (a.kind == KIND_STRING)
        string_add(run, &a.string, b.string);
    else
        list_add_all(run, &a.list, b.list);
    return a;
}

static struct value repeated(struct run *run, struct value value, int64_t count)
{
    struct value result = {.kind = value.kind, .is_markup = value.is_markup};
    for (int64_t i = 0; i < count && value_truth(value); i++)
        result = concatenated(run, result, value);
    return result;
}

static struct value formatted(struct run *run, struct value pattern, struct value values)
{
    struct call call = {.self = pattern};
    call.rest.positional = values.kind == KIND_TUPLE ? values.list : (struct list){&values, 1, 0};
    if (values.kind == KIND_DICT)
        call.rest.named = values.list;
    return filter_format(run, &call);
}

static bool is_repeatable(struct value value)
{
    return value.kind == KIND_STRING || is_list_or_tuple(value);
}

struct value operate(struct run *run, enum operation operation, struct value a, struct value b)
{
    switch (operation) {
    case OPERATION_EQUAL:
    case OPERATION_UNEQUAL:
        return BOOLEAN(value_equal(run, a, b) == (operation == OPERATION_EQUAL));
    case OPERATION_LESS:
        return BOOLEAN(value_order(run, a, b) < 0);
    case OPERATION_AT_MOST:
        return BOOLEAN(value_order(run, a, b) <= 0);
    case OPERATION_GREATER:
        return BOOLEAN(value_order(run, a, b) > 0);
    case OPERATION_AT_LEAST:
        return BOOLEAN(value_order(run, a, b) >= 0);
    case OPERATION_IN:
    case OPERATION_NOT_IN:
        return BOOLEAN(contains(run, b, a) == (operation == OPERATION_IN));
    case OPERATION_JOIN:
        return concatenated(run, STRING(printed(run, a)), STRING(printed(run, b)));
    default:
        break;
    }
    if (is_number(a) && is_number(b))
        return arithmetic(run, operation, a, b);
    if (operation == OPERATION_ADD && a.kind == b.kind && is_repeatable(a))
        return concatenated(run, a, b);
    if (operation == OPERATION_MULTIPLY && is_repeatable(a) && is_integer(b))
        return repeated(run, a, b.integer);
    if (operation == OPERATION_MULTIPLY && is_integer(a) && is_repeatable(b))
        return repeated(run, b, a.integer);
    if (operation == OPERATION_REMAINDER && a.kind == KIND_STRING)
        return formatted(run, a, b);
    value_need_defined(run, a);
    value_need_defined(run, b);
    run_fail(run, "%s %s %s has no meaning", value_type(a), operation_symbols[operation], value_type(b));
}
