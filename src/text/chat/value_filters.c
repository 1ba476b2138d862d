/* The filters that take their subject as it is, and the few of them that are about numbers. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "text/chat/builtins.h"
#include "text/chat/operators.h"

static struct value by_default(struct run *run, const struct call *call)
{
    (void)run;
    bool is_missing = call->self.kind == KIND_UNDEFINED || (value_truth(call->given[1]) && !value_truth(call->self));
    return is_missing ? value_or(call->given[0], STRING((struct string){0})) : call->self;
}

/* A number as it is, or the one that a string spells; otherwise ABSENT. */
static struct value number_in(struct run *run, struct value value, int base)
{
    value_need_defined(run, value);
    if (value.kind != KIND_STRING)
        return is_number(value) ? value : ABSENT;
    struct span text = string_utf8(run, string_strip(run, value.string, NULL, SIDE_BOTH));
    char *end;
    errno = 0;
    struct value number = INTEGER(strtoll(text.bytes, &end, base));
    if ((errno || end != text.bytes + text.length) && !strpbrk(text.bytes, "xX("))
        number = FLOAT(strtod(text.bytes, &end));
    number.is_from_request = string_origin(run, value.string);
    return text.length && end == text.bytes + text.length ? number : ABSENT;
}

static struct value to_integer(struct run *run, const struct call *call)
{
    int64_t base = value_integer(run, value_or(call->given[1], INTEGER(10)));
    struct value number = number_in(run, call->self, base >= 2 && base <= 36 ? (int)base : 10);
    if (!is_given(number) || (number.kind == KIND_FLOAT && !isfinite(number.real)))
        return value_or(call->given[0], INTEGER(0));
    if (number.kind == KIND_FLOAT) {
        if (fabs(number.real) >= 0x1p63)
            run_refuse(run, "integers of more than 64 bits are not supported");
        number.integer = (int64_t)number.real;
    }
    number.kind = KIND_INTEGER;
    return number;
}

static struct value to_float(struct run *run, const struct call *call)
{
    struct value number = number_in(run, call->self, 10);
    return is_given(number) ? operate(run, OPERATION_MULTIPLY, number, FLOAT(1)) : value_or(call->given[0], FLOAT(0));
}

static struct value magnitude(struct run *run, const struct call *call)
{
    return operate(run, OPERATION_MULTIPLY, call->self, INTEGER(signbit(value_real(run, call->self)) ? -1 : 1));
}

static struct value rounded(struct run *run, const struct call *call)
{
    double real = value_real(run, call->self);
    int64_t decimals = value_integer(run, value_or(call->given[0], INTEGER(0)));
    struct string method = value_string(run, value_or(call->given[1], STRING(string_of(run, "common"))));
    if (decimals < 0 || decimals > 20)
        run_refuse(run, "rounding is supported only to between 0 and 20 decimals");
    double scale = pow(10, (double)decimals);
    struct value result = {.kind = KIND_FLOAT, .is_from_request = call->self.is_from_request};
    if (string_is(method, "ceil") || string_is(method, "floor")) {
        result.real = (string_is(method, "ceil") ? ceil : floor)(real * scale) / scale + 0.0; /* never -0.0 */
    } else if (!string_is(method, "common")) {
        run_fail(run, "round's method is 'common', 'ceil' or 'floor'");
    } else if (is_integer(call->self)) {
        return call->self;
    } else {
        struct string digits = {0};
        string_add_format(run, &digits, 0, "%.*f", (int)decimals, real);
        result.real = strtod(string_utf8(run, digits).bytes, NULL);
    }
    return result;
}

const struct builtin value_filters[] = {
    {"abs", magnitude, {0}, 0},
    {"d", by_default, {"default_value?", "boolean?"}, 0},
    {"default", by_default, {"default_value?", "boolean?"}, 0},
    {"float", to_float, {"default?"}, 0},
    {"indent", filter_indent, {"width?", "first?", "blank?"}, 0},
    {"int", to_integer, {"default?", "base?"}, 0},
    {"round", rounded, {"precision?", "method?"}, 0},
    {"tojson", filter_tojson, {"ensure_ascii?", "indent?", "separators?", "sort_keys?"}, 0},
    {"truncate", filter_truncate, {"length?", "killwords?", "end?", "leeway?"}, 0},
    {0},
};
