#include "text/chat/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/numeric.h"

enum { SCIENTIFIC_SIZE = 32 };

static bool reads_back(char scientific[SCIENTIFIC_SIZE], int decimals, long double shown, double real)
{
    snprintf(scientific, SCIENTIFIC_SIZE, "%.*Le", decimals, shown);
    return strtod(scientific, NULL) == real;
}

/* The fewest digits that read back the same. Above a power of two there is more room for them than below it. */
static void print_float(struct run *run, struct string *out, double real, rune origin)
{
    if (!isfinite(real)) {
        string_add_format(run, out, origin, "%s", isnan(real) ? "nan" : real < 0 ? "-inf" : "inf");
        return;
    }
    char scientific[SCIENTIFIC_SIZE];
    int decimals = 0;
    for (; !reads_back(scientific, decimals, real, real) &&
           !reads_back(scientific, decimals, real * (1 + 0x1p-55L), real);
         decimals++)
        run_spend(run, 32);
    int exponent = (int)strtol(strchr(scientific, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16)
        string_add_format(run, out, origin, "%s", scientific);
    else
        string_add_format(run, out, origin, "%.*f", MAX(decimals - exponent, 1), real);
}

void print_escape(struct run *run, struct string *out, rune character)
{
    uint32_t code = code_of(character);
    int size = (code > 0xff) + (code > 0xffff);
    string_add_format(run, out, origin_of(character), "\\%c%0*x", "xuU"[size], 2 << size, code);
}

static bool is_printable(uint32_t code)
{
    utf8proc_category_t category = utf8proc_category((int32_t)code);
    return code == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

static bool holds(struct run *run, struct string string, rune character)
{
    return string_find(run, string, (struct string){&character, 1, 0}, SIDE_LEFT) != NOT_FOUND;
}

static void print_quoted(struct run *run, struct string *out, struct string string)
{
    rune quote = holds(run, string, '\'') && !holds(run, string, '"') ? '"' : '\'';
    string_add_rune(run, out, quote);
    for (size_t i = 0; i < string.length; i++) {
        rune character = string.runes[i], code = code_of(character);
        rune letter = code == '\n' ? 'n' : code == '\r' ? 'r' : code == '\t' ? 't' : code;
        if (letter != code || code == quote || code == '\\') {
            string_add_rune(run, out, '\\' | origin_of(character));
            string_add_rune(run, out, letter | origin_of(character));
        } else if (is_printable(code)) {
            string_add_rune(run, out, character);
        } else {
            print_escape(run, out, character);
        }
    }
    string_add_rune(run, out, quote);
}

static void print_members(struct run *run, struct string *out, const char *opening, struct list list,
                          const char *closing)
{
    bool is_dict = closing[0] == '}';
    string_add_text(run, out, opening);
    for (size_t i = 0; i < list.length; i++) {
        string_add_text(run, out, i == 0 ? "" : is_dict && i % 2 ? ": " : ", ");
        print_literal(run, out, list.items[i]);
    }
    string_add_text(run, out, closing);
}

void print_literal(struct run *run, struct string *out, struct value value)
{
    run_enter(run);
    switch (value.kind) {
    case KIND_UNDEFINED:
        string_add_text(run, out, "Undefined");
        break;
    case KIND_NONE:
    case KIND_BOOLEAN:
        string_add_utf8(run, out,
                        span_of(value.kind == KIND_NONE ? "None"
                                : value.integer         ? "True"
                                                        : "False"),
                        scalar_origin(value));
        break;
    case KIND_INTEGER:
        string_add_format(run, out, scalar_origin(value), "%" PRId64, value.integer);
        break;
    case KIND_FLOAT:
        print_float(run, out, value.real, scalar_origin(value));
        break;
    case KIND_STRING:
        string_add_text(run, out, value.is_markup ? "Markup(" : "");
        print_quoted(run, out, value.string);
        string_add_text(run, out, value.is_markup ? ")" : "");
        break;
    case KIND_LIST:
        print_members(run, out, "[", value.list, "]");
        break;
    case KIND_TUPLE:
        print_members(run, out, "(", value.list, value.list.length == 1 ? ",)" : ")");
        break;
    case KIND_KEYS:
    case KIND_VALUES:
    case KIND_ITEMS:
        string_add_text(run, out, value_type(value));
        print_members(run, out, "([", value.list, "])");
        break;
    case KIND_DICT:
        print_members(run, out, "{", value.list, "}");
        break;
    case KIND_NAMESPACE:
        print_members(run, out, "<Namespace {", *value.shared, "}>");
        break;
    default:
        run_refuse(run, "printing a %s is not supported", value_type(value));
    }
    run_leave(run);
}

struct string printed(struct run *run, struct value value)
{
    if (value.kind == KIND_STRING)
        return value.string;
    struct string out = {0};
    if (value.kind != KIND_UNDEFINED)
        print_literal(run, &out, value);
    return out;
}

struct value as_markup(struct run *run, struct value value)
{
    static const char *const entities[128] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['\''] = "&#39;", ['"'] = "&#34;"};
    if (value.is_markup)
        return value;
    struct string plain = printed(run, value);
    struct value markup = {.kind = KIND_STRING, .is_markup = true};
    for (size_t i = 0; i < plain.length; i++) {
        uint32_t code = string_at(plain, i);
        if (code < COUNT_OF(entities) && entities[code])
            string_add_utf8(run, &markup.string, span_of(entities[code]), origin_of(plain.runes[i]));
        else
            string_add_rune(run, &markup.string, plain.runes[i]);
    }
    return markup;
}
