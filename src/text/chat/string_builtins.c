/* The methods of strings, and the filters that start by making their subject one. */
#include "base/numeric.h"
#include "text/chat/access.h"
#include "text/chat/builtins.h"
#include "text/chat/letters.h"
#include "text/chat/print.h"

static struct value recase(struct run *run, const struct call *call)
{
    return string_like(call->self, string_recased(run, call->self.string, call->variant));
}

static struct value strip(struct run *run, const struct call *call)
{
    bool is_chosen = is_set(call->given[0]);
    struct string characters = is_chosen ? value_string(run, call->given[0]) : (struct string){0};
    return string_like(call->self, string_strip(run, call->self.string, is_chosen ? &characters : NULL, call->variant));
}

/* `length` runes at one side, and the rest of them. */
static struct string edge(struct string string, size_t length, enum sides side)
{
    return side == SIDE_LEFT ? string_between(string, 0, length) : string_from(string, string.length - length);
}

static struct string without_edge(struct string string, size_t length, enum sides side)
{
    return edge(string, string.length - length, SIDE_BOTH - side);
}

/* How many runes come before the first separator from one side, or NOT_FOUND. An empty one stands for white space. */
static size_t distance_to(struct run *run, struct string string, struct string separator, enum sides side)
{
    if (separator.length) {
        size_t at = string_find(run, string, separator, side);
        return side == SIDE_LEFT || at == NOT_FOUND ? at : string.length - at - separator.length;
    }
    size_t distance = 0;
    while (distance < string.length &&
           !code_is_space(string_at(string, side == SIDE_LEFT ? distance : string.length - 1 - distance)))
        distance++;
    run_scan(run, distance);
    return distance < string.length ? distance : NOT_FOUND;
}

/* Cuts at most `limit` times, unless that is negative. */
static struct list pieces(struct run *run, struct value whole, struct string separator, int64_t limit, enum sides side)
{
    struct list list = {0};
    for (struct string rest = whole.string;;) {
        if (!separator.length && !(rest = string_strip(run, rest, NULL, side)).length)
            break;
        size_t length = list.length == limit ? NOT_FOUND : distance_to(run, rest, separator, side);
        list_add(run, &list, string_like(whole, length == NOT_FOUND ? rest : edge(rest, length, side)));
        if (length == NOT_FOUND)
            break;
        rest = without_edge(rest, length + separator.length, side);
    }
    return side == SIDE_LEFT ? list : list_reversed(run, list);
}

static struct string separator_of(struct run *run, struct value value)
{
    if (!value_string(run, value).length)
        run_fail(run, "the separator is empty");
    return value.string;
}

static struct value split(struct run *run, const struct call *call)
{
    struct string separator = is_set(call->given[0]) ? separator_of(run, call->given[0]) : (struct string){0};
    int64_t limit = value_integer(run, value_or(call->given[1], INTEGER(-1)));
    return COLLECTION(KIND_LIST, pieces(run, call->self, separator, limit, call->variant));
}

static struct value partition(struct run *run, const struct call *call)
{
    struct string whole = call->self.string, separator = separator_of(run, call->given[0]);
    size_t start = string_find(run, whole, separator, call->variant), end = start + separator.length;
    if (start == NOT_FOUND)
        start = end = call->variant == SIDE_LEFT ? whole.length : 0;
    struct value parts = {.kind = KIND_TUPLE};
    const size_t cuts[] = {0, start, end, whole.length};
    for (size_t i = 0; i < 3; i++)
        list_add(run, &parts.list, string_like(call->self, string_between(whole, cuts[i], cuts[i + 1])));
    return parts;
}

static struct list lines_of(struct run *run, struct value whole, bool keeps_ends)
{
    struct list lines = {0};
    struct string text = whole.string;
    run_scan(run, 4 * (size_t)text.length);
    for (size_t start = 0, end = 0; start < text.length; start = end) {
        uint32_t code;
        while (end < text.length && !code_is_among(code = string_at(text, end), "\n\v\f\r\x1c\x1d\x1e") &&
               code != 0x85 && code != 0x2028 && code != 0x2029)
            end++;
        size_t bare_end = end;
        end += (end < text.length) + string_has_at(text, end, "\r\n");
        list_add(run, &lines, string_like(whole, string_between(text, start, keeps_ends ? end : bare_end)));
    }
    return lines;
}

static struct value split_lines(struct run *run, const struct call *call)
{
    return COLLECTION(KIND_LIST, lines_of(run, call->self, value_truth(call->given[0])));
}

/* A string that is to become part of `whole`. */
static struct string part_of(struct run *run, struct value whole, struct value part)
{
    return whole.is_markup ? as_markup(run, part).string : value_string(run, part);
}

static struct value join(struct run *run, const struct call *call)
{
    struct list items = value_items(run, call->given[0]);
    run_spend(run, items.length);
    struct string out = {0};
    for (size_t i = 0; i < items.length; i++) {
        string_add_copies(run, &out, call->self.string, i > 0);
        string_add(run, &out, part_of(run, call->self, items.items[i]));
    }
    return string_like(call->self, out);
}

static struct string replaced(struct run *run, struct string rest, struct string old, struct string new,
                              struct value limit)
{
    struct string out = {0};
    int64_t most = is_set(limit) ? value_integer(run, limit) : -1;
    for (int64_t count = 0; count != most; count++) {
        run_spend(run, 1);
        size_t at = old.length ? string_find(run, rest, old, SIDE_LEFT) : count > 0;
        if (at > rest.length)
            break;
        string_add(run, &out, string_between(rest, 0, at));
        string_add(run, &out, new);
        rest = string_from(rest, at + old.length);
    }
    string_add(run, &out, rest);
    return out;
}

static struct value replace(struct run *run, const struct call *call)
{
    return string_like(call->self, replaced(run, call->self.string, value_string(run, call->given[0]),
                                            part_of(run, call->self, call->given[1]), call->given[2]));
}

static struct value replace_printed(struct run *run, const struct call *call)
{
    return STRING(
        replaced(run, call->self.string, printed(run, call->given[0]), printed(run, call->given[1]), call->given[2]));
}

/* What lies between the second and third arguments. */
static struct string window(struct run *run, const struct call *call)
{
    return value_slice(run, call->self, call->given[1], call->given[2], ABSENT).string;
}

static bool has_edge(struct run *run, struct string string, struct value affix, enum sides side)
{
    size_t length = value_string(run, affix).length;
    run_spend(run, 1);
    return length <= string.length && string_equal(run, edge(string, length, side), affix.string);
}

static struct value has_affix(struct run *run, const struct call *call)
{
    struct value first = call->given[0];
    struct list affixes = first.kind == KIND_TUPLE ? first.list : (struct list){&first, 1, 0};
    for (size_t i = 0; i < affixes.length; i++)
        if (has_edge(run, window(run, call), affixes.items[i], call->variant))
            return BOOLEAN(true);
    return BOOLEAN(false);
}

static struct value remove_affix(struct run *run, const struct call *call)
{
    if (!has_edge(run, call->self.string, call->given[0], call->variant))
        return call->self;
    return string_like(call->self, without_edge(call->self.string, call->given[0].string.length, call->variant));
}

static struct value find(struct run *run, const struct call *call)
{
    size_t at = string_find(run, window(run, call), value_string(run, call->given[0]), call->variant);
    return at == NOT_FOUND ? INTEGER(-1) : INTEGER(at + slice_bound(run, call->given[1], call->self.string.length, 0));
}

static struct value find_surely(struct run *run, const struct call *call)
{
    struct value at = find(run, call);
    if (at.integer < 0)
        run_fail(run, "the substring is not there");
    return at;
}

static struct value count(struct run *run, const struct call *call)
{
    struct string within = window(run, call), sought = value_string(run, call->given[0]);
    return INTEGER(sought.length ? pieces(run, STRING(within), sought, -1, SIDE_LEFT).length - 1 : within.length + 1);
}

enum { CLASS_LETTER = 1, CLASS_DIGIT = 2, CLASS_SPACE = 4 };

static struct value is_all(struct run *run, const struct call *call)
{
    for (size_t i = 0; i < call->self.string.length; i++) {
        run_spend(run, 1);
        uint32_t code = string_at(call->self.string, i);
        if (!(call->variant & (code_is_letter(code) * CLASS_LETTER | code_is_digit(code) * CLASS_DIGIT |
                               code_is_space(code) * CLASS_SPACE)))
            return BOOLEAN(false);
    }
    return BOOLEAN(call->self.string.length > 0);
}

static struct value has_casing(struct run *run, const struct call *call)
{
    return BOOLEAN(string_has_casing(run, call->self.string, call->variant));
}

/* The variant is the side that gets the filling. */
static struct value pad(struct run *run, const struct call *call)
{
    struct string out = {0}, filling = value_string(run, value_or(call->given[1], STRING(string_of(run, " "))));
    int64_t width = value_integer(run, value_or(call->given[0], INTEGER(80)));
    int64_t spare = MAX(width, call->self.string.length) - call->self.string.length;
    int64_t left = call->variant == SIDE_BOTH   ? spare / 2 + (spare & width & 1)
                   : call->variant == SIDE_LEFT ? spare
                                                : 0;
    string_add_copies(run, &out, filling, left);
    string_add(run, &out, call->self.string);
    string_add_copies(run, &out, filling, spare - left);
    return string_like(call->self, out);
}

struct value filter_indent(struct run *run, const struct call *call)
{
    struct value width = value_or(call->given[0], INTEGER(4));
    struct value text = string_like(call->self, value_string(run, call->self));
    struct string margin = {0}, out = {0};
    if (width.kind == KIND_STRING)
        margin = width.string;
    else
        string_add_copies(run, &margin, string_of(run, " "), value_integer(run, width));
    string_add_rune(run, &text.string, '\n');
    struct list lines = lines_of(run, text, false);
    for (size_t i = 0; i < lines.length; i++) {
        struct string line = lines.items[i].string;
        string_add_text(run, &out, i > 0 ? "\n" : "");
        if (i == 0 ? value_truth(call->given[1]) : line.length || value_truth(call->given[2]))
            string_add(run, &out, margin);
        string_add(run, &out, line);
    }
    return string_like(text, out);
}

struct value filter_truncate(struct run *run, const struct call *call)
{
    struct string text = value_string(run, call->self);
    struct string end = part_of(run, call->self, value_or(call->given[2], STRING(string_of(run, "..."))));
    int64_t length = value_integer(run, value_or(call->given[0], INTEGER(255)));
    int64_t leeway = is_set(call->given[3]) ? value_integer(run, call->given[3]) : 5;
    if (length < end.length || leeway < 0)
        run_fail(run, "truncate has no room for its ending");
    if (text.length - leeway <= length)
        return call->self;
    text = string_between(text, 0, length - end.length);
    if (!value_truth(call->given[1]))
        text = pieces(run, STRING(text), string_of(run, " "), 1, SIDE_RIGHT).items[0].string;
    string_add(run, &text, end);
    return string_like(call->self, text);
}

/* The variant says whether to mark it safe. */
static struct value keep(struct run *run, const struct call *call)
{
    (void)run;
    struct value self = call->self;
    self.is_markup |= call->variant;
    return self;
}

static struct value escape(struct run *run, const struct call *call)
{
    return as_markup(run, call->self);
}

const struct builtin string_methods[] = {
    {"capitalize", recase, {0}, CASING_SENTENCE},
    {"center", pad, {"width", "fillchar?"}, SIDE_BOTH},
    {"count", count, {"sub", "start?", "end?"}, 0},
    {"endswith", has_affix, {"suffix", "start?", "end?"}, SIDE_RIGHT},
    {"find", find, {"sub", "start?", "end?"}, SIDE_LEFT},
    {"format", method_format, {"*"}, 0},
    {"index", find_surely, {"sub", "start?", "end?"}, SIDE_LEFT},
    {"isalnum", is_all, {0}, CLASS_LETTER | CLASS_DIGIT},
    {"isalpha", is_all, {0}, CLASS_LETTER},
    {"isdigit", is_all, {0}, CLASS_DIGIT},
    {"islower", has_casing, {0}, CASING_LOWER},
    {"isspace", is_all, {0}, CLASS_SPACE},
    {"isupper", has_casing, {0}, CASING_UPPER},
    {"join", join, {"iterable"}, 0},
    {"ljust", pad, {"width", "fillchar?"}, SIDE_RIGHT},
    {"lower", recase, {0}, CASING_LOWER},
    {"lstrip", strip, {"chars?"}, SIDE_LEFT},
    {"partition", partition, {"sep"}, SIDE_LEFT},
    {"removeprefix", remove_affix, {"prefix"}, SIDE_LEFT},
    {"removesuffix", remove_affix, {"suffix"}, SIDE_RIGHT},
    {"replace", replace, {"old", "new", "count?"}, 0},
    {"rfind", find, {"sub", "start?", "end?"}, SIDE_RIGHT},
    {"rindex", find_surely, {"sub", "start?", "end?"}, SIDE_RIGHT},
    {"rjust", pad, {"width", "fillchar?"}, SIDE_LEFT},
    {"rpartition", partition, {"sep"}, SIDE_RIGHT},
    {"rsplit", split, {"sep?", "maxsplit?"}, SIDE_RIGHT},
    {"rstrip", strip, {"chars?"}, SIDE_RIGHT},
    {"split", split, {"sep?", "maxsplit?"}, SIDE_LEFT},
    {"splitlines", split_lines, {"keepends?"}, 0},
    {"startswith", has_affix, {"prefix", "start?", "end?"}, SIDE_LEFT},
    {"strip", strip, {"chars?"}, SIDE_BOTH},
    {"title", recase, {0}, CASING_TITLE},
    {"upper", recase, {0}, CASING_UPPER},
    {0},
};

const struct builtin text_filters[] = {
    {"capitalize", recase, {0}, CASING_SENTENCE},
    {"center", pad, {"width?"}, SIDE_BOTH},
    {"e", escape, {0}, 0},
    {"escape", escape, {0}, 0},
    {"format", filter_format, {"*"}, 0},
    {"lower", recase, {0}, CASING_LOWER},
    {"replace", replace_printed, {"old", "new", "count?"}, 0},
    {"safe", keep, {0}, true},
    {"string", keep, {0}, false},
    {"title", recase, {0}, CASING_WORDS},
    {"trim", strip, {"chars?"}, SIDE_BOTH},
    {"upper", recase, {0}, CASING_UPPER},
    {0},
};
