#include "fuzz.h"

#include <jansson.h>
#include <utf8proc.h>

struct arena scratch;
ingot_error reason;

bool is_success(ingot_status status)
{
    EXPECT(status == INGOT_OK || (reason.status == status && reason.message[0] != '\0'));
    EXPECT(!strchr(reason.message, '\n'));
    return status == INGOT_OK;
}

static char *copy_of(struct span text, size_t room)
{
    char *copy = arena_alloc(&scratch, room, 1);
    EXPECT(copy);
    return memcpy(copy, text.bytes, text.length);
}

struct span exact_copy(struct span text)
{
    return (struct span){copy_of(text, text.length), text.length};
}

struct span next_part(struct span *input)
{
    static const char separator[] = "\n@@\n";
    const char *end = memmem(input->bytes, input->length, separator, strlen(separator));
    struct span part = span_between(*input, 0, end ? (size_t)(end - input->bytes) : input->length);
    *input = span_from(*input, part.length + (end ? strlen(separator) : 0));
    return exact_copy(part);
}

const char *terminated(struct span text)
{
    return copy_of(text, text.length + 1);
}

bool is_utf8(struct span text)
{
    return utf8proc_decompose((const uint8_t *)text.bytes, (utf8proc_ssize_t)text.length, NULL, 0, 0) >= 0;
}

/* JSON has no limit on numbers or on what a key holds, and Jansson has. */
bool is_json(struct span text)
{
    json_error_t error;
    json_t *value =
        json_loadb(text.bytes, text.length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    json_decref(value);
    return value || json_error_code(&error) == json_error_numeric_overflow ||
           json_error_code(&error) == json_error_null_byte_in_key;
}
