/* Python's two ways to fill in a string: "%s" % value and "{}".format(value). */
#include <math.h>
#include <stdio.h>

#include "text/chat/builtins.h"
#include "text/chat/print.h"

/* What both have in common with printf. */
struct field {
    char flags[6];
    int width, precision; /* the precision is -1 if there is none */
    uint32_t conversion;
};

static int read_count(struct string pattern, size_t *at)
{
    int count = 0;
    while (code_is_among(string_at(pattern, *at), "0123456789") && count < MAX_CHARACTERS)
        count = 10 * count + (int)(string_at(pattern, (*at)++) - '0');
    return count;
}

static struct field read_field(struct string pattern, size_t *at, const char *flags)
{
    struct field field = {.precision = -1};
    for (size_t i = 0; i + 1 < sizeof field.flags && code_is_among(string_at(pattern, *at), flags); i++)
        field.flags[i] = (char)string_at(pattern, (*at)++);
    field.width = read_count(pattern, at);
    if (string_at(pattern, *at) == '.') {
        ++*at;
        field.precision = read_count(pattern, at);
    }
    field.conversion = string_at(pattern, (*at)++);
    return field;
}

static struct string literal_of(struct run *run, struct value value)
{
    struct string literal = {0};
    print_literal(run, &literal, value);
    return literal;
}

static void write_text(struct run *run, struct string *out, struct field field, struct string text)
{
    if (field.precision >= 0 && (size_t)field.precision < text.length)
        text = string_between(text, 0, field.precision);
    int64_t padding = (int64_t)field.width - text.length;
    bool pads_right = strchr(field.flags, '-');
    string_add_copies(run, out, string_of(run, " "), pads_right ? 0 : padding);
    string_add(run, out, text);
    string_add_copies(run, out, string_of(run, " "), pads_right ? padding : 0);
}

/* False if the conversion is not one for this number. */
static bool write_number(struct run *run, struct string *out, struct field field, struct value value)
{
    bool is_real = code_is_among(field.conversion, "eEfFgG");
    if (!is_real && !code_is_among(field.conversion, "dixXo"))
        return false;
    double real = value_real(run, value);
    if (!is_real && ((real < 0 && !code_is_among(field.conversion, "di")) || !(fabs(real) < 0x1p63)))
        return false;
    char format[16];
    snprintf(format, sizeof format, "%%%s*.*%s%c", field.flags, is_real ? "" : "ll", (char)field.conversion);
    if (is_real)
        string_add_format(run, out, scalar_origin(value), format, field.width, field.precision, real);
    else
        string_add_format(run, out, scalar_origin(value), format, field.width, field.precision,
                          is_integer(value) ? (long long)value.integer : (long long)real);
    return true;
}

static _Noreturn void refuse_field(struct run *run, struct string pattern, size_t start, size_t end)
{
    struct string field = string_between(pattern, start, end < pattern.length ? end : pattern.length);
    run_refuse(run, "the format '%s' is not supported", string_shown(run, field));
}

static struct string pattern_of(struct run *run, const struct call *call)
{
    if (call->self.is_markup)
        run_refuse(run, "formatting a string that is marked safe is not supported");
    run_scan(run, call->self.string.length);
    return call->self.string;
}

/* The text from `*at` up to one of `stops`. */
static struct string read_until(struct string pattern, size_t *at, const char *stops)
{
    size_t start = *at;
    while (*at < pattern.length && !code_is_among(string_at(pattern, *at), stops))
        ++*at;
    return string_between(pattern, start, *at);
}

static struct value argument_for(struct run *run, struct arguments arguments, struct string name, size_t index)
{
    struct value value = name.length                           ? dict_get(run, arguments.named, STRING(name))
                         : index < arguments.positional.length ? arguments.positional.items[index]
                                                               : ABSENT;
    if (!is_given(value))
        run_fail(run, "the format has a field with no argument");
    return value;
}

struct value filter_format(struct run *run, const struct call *call)
{
    struct string pattern = pattern_of(run, call), out = {0};
    size_t n_used = 0;
    for (size_t at = 0; string_add(run, &out, read_until(pattern, &at, "%")), at < pattern.length;) {
        size_t start = at++;
        struct string name = {0};
        if (string_at(pattern, at) == '(') {
            name = string_from(read_until(pattern, &at, ")"), 1);
            at++;
        }
        struct field field = read_field(pattern, &at, "-+ 0");
        if (field.conversion == '%') {
            string_add_rune(run, &out, pattern.runes[start]);
            continue;
        }
        struct value value = argument_for(run, call->rest, name, n_used++);
        if (code_is_among(field.conversion, "sr"))
            write_text(run, &out, field, field.conversion == 's' ? printed(run, value) : literal_of(run, value));
        else if (!write_number(run, &out, field, value))
            refuse_field(run, pattern, start, at);
    }
    if (n_used < call->rest.positional.length && !call->rest.named.length)
        run_fail(run, "the format has an argument with no field");
    return STRING(out);
}

struct value method_format(struct run *run, const struct call *call)
{
    struct string pattern = pattern_of(run, call), out = {0};
    for (size_t at = 0, n_used = 0; string_add(run, &out, read_until(pattern, &at, "{}")), at < pattern.length; at++) {
        size_t start = at++;
        if (string_at(pattern, at) == string_at(pattern, start)) {
            string_add_rune(run, &out, pattern.runes[start]);
            continue;
        }
        if (string_at(pattern, start) == '}')
            run_fail(run, "the format has a lone '}'");
        size_t index = read_count(pattern, &at);
        bool is_numbered = at > start + 1;
        struct string name = read_until(pattern, &at, "}!:.[");
        struct value value = argument_for(run, call->rest, name, is_numbered || name.length ? index : n_used++);
        if (string_has_at(pattern, at, "!r") || string_has_at(pattern, at, "!s")) {
            value = STRING(string_at(pattern, at + 1) == 's' ? printed(run, value) : literal_of(run, value));
            at += 2;
        }
        bool is_written = true;
        if (string_at(pattern, at) == ':') {
            at++;
            is_written = write_number(run, &out, read_field(pattern, &at, "+ 0"), value);
        } else {
            string_add(run, &out, printed(run, value));
        }
        if (!is_written || string_at(pattern, at) != '}')
            refuse_field(run, pattern, start, at + 1);
    }
    return STRING(out);
}
