#include "loose_json.h"

#include <ctype.h>
#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORD = 400, ESCAPE = sizeof "\\u0000" - 1 };

void add_escaped(struct buffer *out, const char *bytes, size_t length)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    for (size_t i = 0; i < length; i++) {
        const char *found = memchr(special, bytes[i], sizeof special - 1);
        char escape[ESCAPE + 1];
        if (found)
            buffer_add(out, (char[]){'\\', letters[found - special]}, 2);
        else if ((unsigned char)bytes[i] < ' ')
            buffer_add(out, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)bytes[i]));
        else
            buffer_add(out, bytes + i, 1);
    }
}

static bool is_json(const char *text, size_t length)
{
    json_t *value = json_loadb(text, length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool is_valid = value;
    json_decref(value);
    return is_valid;
}

/* The size of the escape at `text`; 1 if the backslash starts none, and 0 if it is too early to tell. */
static size_t escape_size(const char *text, size_t length)
{
    static const char pair[] = "\\uXXXX\\uXXXX";
    if (length > 1 && text[1] != 'u')
        return text[1] && strchr("\"\\/bfnrt", text[1]) ? 2 : 1;
    char quoted[sizeof pair + 1] = "\"";
    for (size_t size = 1; size <= length; size++) {
        char byte = quoted[size] = text[size - 1];
        quoted[size + 1] = '"';
        if (pair[size - 1] == 'X' ? !isxdigit((unsigned char)byte) : byte != pair[size - 1])
            return 1;
        if (size % ESCAPE == 0 && is_json(quoted, size + 2))
            return size;
        if (size == sizeof pair - 1)
            return 1;
    }
    return 0;
}

/* This and the next two return how many bytes they took: none if they need more, and SIZE_MAX if it is not JSON. */
static size_t copy_in_string(struct loose_json *json, const char *text, size_t length, struct buffer *out)
{
    if (*text == json->quote) {
        json->quote = 0;
        buffer_add_text(out, "\"");
        return 1;
    }
    if (*text == '\\' && length > 1 && text[1] == '\'') {
        buffer_add_text(out, "'");
        return 2;
    }
    size_t size = *text == '\\' ? escape_size(text, length) : 1;
    if (size == 1)
        add_escaped(out, text, 1);
    else
        buffer_add(out, text, size);
    return size;
}

static void start_item(struct loose_json *json, struct buffer *out)
{
    buffer_add_text(out, json->owes_comma ? ", " : "");
    json->owes_comma = false;
    json->expects = json->expects == EXPECTS_KEY ? EXPECTS_COLON : EXPECTS_COMMA;
}

static size_t copy_word(struct loose_json *json, const char *text, size_t length, struct buffer *out)
{
    static const char *const python[][2] = {{"True", "true"}, {"False", "false"}, {"None", "null"}};
    size_t size = 0;
    while (size < length && size < MAX_WORD &&
           (isalnum((unsigned char)text[size]) || text[size] == '-' || text[size] == '+' || text[size] == '.'))
        size++;
    if (size == length)
        return 0;
    const char *word = text;
    for (size_t i = 0; i < sizeof python / sizeof *python; i++)
        if (size == strlen(python[i][0]) && memcmp(text, python[i][0], size) == 0)
            word = python[i][1];
    if (!is_json(word, size))
        return SIZE_MAX;
    start_item(json, out);
    buffer_add(out, word, size);
    return size;
}

static size_t copy_token(struct loose_json *json, const char *text, size_t length, struct buffer *out)
{
    char closer = json->depth > 0 ? json->closers[json->depth - 1] : 0;
    unsigned item = closer == '}' ? EXPECTS_KEY : EXPECTS_VALUE;
    if (closer && *text == closer && (json->expects == EXPECTS_COMMA || json->expects == item)) {
        json->depth--;
        json->expects = EXPECTS_COMMA;
        json->owes_comma = false;
        buffer_add(out, text, 1);
    } else if (*text == ',' && json->expects == EXPECTS_COMMA) {
        json->expects = item;
        json->owes_comma = true;
    } else if (*text == ':' && json->expects == EXPECTS_COLON) {
        json->expects = EXPECTS_VALUE;
        buffer_add_text(out, ": ");
    } else if ((*text == '"' || *text == '\'') && (json->expects == EXPECTS_KEY || json->expects == EXPECTS_VALUE)) {
        start_item(json, out);
        json->quote = *text;
        buffer_add_text(out, "\"");
    } else if ((*text == '{' || *text == '[') && json->expects == EXPECTS_VALUE && json->depth < MAX_LOOSE_DEPTH) {
        start_item(json, out);
        json->closers[json->depth++] = *text == '{' ? '}' : ']';
        json->expects = *text == '{' ? EXPECTS_KEY : EXPECTS_VALUE;
        buffer_add(out, text, 1);
    } else if (!is_blank(*text)) {
        return json->expects == EXPECTS_VALUE ? copy_word(json, text, length, out) : SIZE_MAX;
    }
    return 1;
}

enum loose_step loose_json_step(struct loose_json *json, const char *text, size_t length, size_t *at,
                                struct buffer *out)
{
    size_t size = length == 0 ? 0 : (json->quote ? copy_in_string : copy_token)(json, text, length, out);
    if (size == 0 || size == SIZE_MAX)
        return size == 0 ? LOOSE_NEEDS_MORE : LOOSE_BAD;
    *at += size;
    return json->depth == 0 && !json->quote && json->expects == EXPECTS_COMMA ? LOOSE_ENDED : LOOSE_GOES_ON;
}

bool loose_json_copy(const char *text, size_t length, struct buffer *out)
{
    struct buffer padded = {0}; /* a word ends only where something follows it */
    buffer_add(&padded, text, length);
    buffer_add_text(&padded, " ");
    out->has_failed |= padded.has_failed;

    struct loose_json json = {0};
    enum loose_step step = padded.has_failed ? LOOSE_BAD : LOOSE_GOES_ON;
    size_t at = 0;
    while (step == LOOSE_GOES_ON)
        step = loose_json_step(&json, padded.bytes + at, padded.length - at, &at, out);
    free(padded.bytes);
    while (at < length && is_blank(text[at]))
        at++;
    return step == LOOSE_ENDED && at == length;
}
