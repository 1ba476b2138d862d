#include "text/chat/runes.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

/* Follows the longest of the strings that share an array. That one may grow in place, so a template that builds its
 * prompt by `text = text + more` takes linear time. */
#define VACANT UINT32_MAX

bool code_is_space(uint32_t code)
{
    if (code < 128)
        return (code >= '\t' && code <= '\r') || (code >= 0x1c && code <= ' ');
    utf8proc_category_t category = utf8proc_category((int32_t)code);
    return code == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/* Lengthens the string, and returns the new runes for the caller to fill. */
static rune *extend(struct run *run, struct string *string, size_t count)
{
    size_t length = string->length + count;
    if (length > MAX_CHARACTERS)
        run_stop(run, INGOT_TOO_LONG, "the prompt is too long: a text is past the limit of %d characters",
                 MAX_CHARACTERS);
    if (length >= string->capacity || string->runes[string->length] != VACANT) {
        string->capacity = length + string->length / 2 + 8;
        rune *runes = run_allocate(run, string->capacity, sizeof *runes);
        if (string->length)
            memcpy(runes, string->runes, string->length * sizeof *runes);
        string->runes = runes;
    }
    string->length = length;
    string->runes[length] = VACANT;
    return string->runes + length - count;
}

void string_add(struct run *run, struct string *string, struct string more)
{
    if (more.length)
        memcpy(extend(run, string, more.length), more.runes, more.length * sizeof(rune));
}

void string_add_rune(struct run *run, struct string *string, rune character)
{
    *extend(run, string, 1) = character;
}

void string_add_utf8(struct run *run, struct string *string, struct span utf8, rune origin)
{
    const uint8_t *bytes = (const uint8_t *)utf8.bytes;
    size_t count = 0;
    for (size_t i = 0; i < utf8.length; i++)
        count += (bytes[i] & 0xc0) != 0x80;
    rune *next = extend(run, string, count);
    for (size_t at = 0; at < utf8.length;) {
        int32_t code = bytes[at];
        ptrdiff_t size = code < 128 ? 1 : utf8proc_iterate(bytes + at, (ptrdiff_t)(utf8.length - at), &code);
        if (size < 0)
            run_fail(run, "the text is not UTF-8 at byte %zu", at);
        *next++ = (rune)code | origin;
        at += size;
    }
}

void string_add_text(struct run *run, struct string *string, const char *text)
{
    string_add_utf8(run, string, span_of(text), 0);
}

void string_add_copies(struct run *run, struct string *string, struct string more, int64_t count)
{
    for (int64_t i = 0; i < count && more.length; i++)
        string_add(run, string, more);
}

void string_add_format(struct run *run, struct string *string, rune origin, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    size_t length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length >= sizeof text)
        run_refuse(run, "a number is longer than the limit of %zu characters", sizeof text - 1);
    run_spend(run, 8 + length);
    string_add_utf8(run, string, (struct span){text, length}, origin);
}

struct string string_of(struct run *run, const char *text)
{
    struct string string = {0};
    string_add_text(run, &string, text);
    return string;
}

struct span string_utf8(struct run *run, struct string string)
{
    char *bytes = run_allocate(run, string.length + 1, 4);
    size_t length = 0;
    for (size_t i = 0; i < string.length; i++)
        length += utf8proc_encode_char((int32_t)string_at(string, i), (uint8_t *)bytes + length);
    bytes[length] = '\0';
    return (struct span){bytes, length};
}

const char *string_shown(struct run *run, struct string string)
{
    size_t length = 0;
    for (size_t n_bytes = 0; length < string.length && n_bytes < 400; length++)
        n_bytes += string_at(string, length) < 128 ? 1 : 4;
    return string_utf8(run, string_between(string, 0, length)).bytes;
}

rune string_origin(struct run *run, struct string string)
{
    run_scan(run, string.length);
    rune all = 0;
    for (size_t i = 0; i < string.length; i++)
        all |= string.runes[i];
    return origin_of(all);
}

bool string_has_at(struct string string, size_t index, const char *ascii)
{
    for (; *ascii; ascii++)
        if (string_at(string, index++) != (uint8_t)*ascii)
            return false;
    return true;
}

bool string_is(struct string string, const char *ascii)
{
    return string_has_at(string, 0, ascii) && string.length == strlen(ascii);
}

static size_t shared_length(struct string a, struct string b)
{
    size_t length = 0;
    while (length < a.length && length < b.length && code_of(a.runes[length]) == code_of(b.runes[length]))
        length++;
    return length;
}

int string_order(struct run *run, struct string a, struct string b)
{
    size_t shared = shared_length(a, b);
    run_scan(run, shared);
    if (shared == a.length || shared == b.length)
        return (a.length > b.length) - (a.length < b.length);
    return string_at(a, shared) < string_at(b, shared) ? -1 : 1;
}

bool string_equal(struct run *run, struct string a, struct string b)
{
    return a.length == b.length && string_order(run, a, b) == 0;
}

size_t string_find(struct run *run, struct string string, struct string sought, enum sides side)
{
    for (size_t i = 0, read = 0; i + sought.length <= string.length; i++) {
        size_t at = side == SIDE_LEFT ? i : string.length - sought.length - i;
        size_t shared = shared_length(string_from(string, at), sought);
        read = read % 16 + shared + 1;
        run_scan(run, read);
        if (shared == sought.length)
            return at;
    }
    return NOT_FOUND;
}

static bool is_stripped(struct run *run, rune character, const struct string *characters)
{
    run_spend(run, 1);
    if (!characters)
        return code_is_space(code_of(character));
    return string_find(run, *characters, (struct string){&character, 1, 0}, SIDE_LEFT) != NOT_FOUND;
}

struct string string_strip(struct run *run, struct string string, const struct string *characters, enum sides sides)
{
    size_t start = 0, end = string.length;
    while (sides & SIDE_LEFT && start < end && is_stripped(run, string.runes[start], characters))
        start++;
    while (sides & SIDE_RIGHT && start < end && is_stripped(run, string.runes[end - 1], characters))
        end--;
    return string_between(string, start, end);
}
