#include "compose.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static json_t *unless_failed(json_t *json, int failure)
{
    if (!failure)
        return json;
    json_decref(json);
    return NULL;
}

json_t *with_item(json_t *array, json_t *value)
{
    return unless_failed(array, json_array_append_new(array, value));
}

json_t *with_member(json_t *object, const char *name, json_t *value)
{
    return unless_failed(object, json_object_set_new(object, name, value));
}

json_t *with_members(json_t *object, json_t *more)
{
    return unless_failed(object, json_object_update_new(object, more));
}

json_t *string_of_bytes(const char *bytes, size_t length)
{
    struct buffer mended = {0};
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)bytes + at, length - at, &character);
        if (size > 0)
            buffer_add(&mended, bytes + at, size);
        else
            buffer_add_text(&mended, "\uFFFD");
        at += size > 0 ? size : 1;
    }
    json_t *string = mended.has_failed ? NULL : json_stringn(mended.length ? mended.bytes : "", mended.length);
    free(mended.bytes);
    return string;
}

json_t *string_of_text(const char *text)
{
    return string_of_bytes(text, strlen(text));
}

json_t *string_of_buffer(const struct buffer *buffer)
{
    return buffer->has_failed ? NULL : string_of_bytes(buffer->bytes, buffer->length);
}

json_t *array_of_bytes(const char *bytes, size_t length)
{
    json_t *array = json_array();
    for (size_t i = 0; i < length; i++)
        array = with_item(array, json_integer((unsigned char)bytes[i]));
    return array;
}

static int add_dumped(const char *bytes, size_t length, void *buffer)
{
    buffer_add(buffer, bytes, length);
    return 0;
}

void buffer_add_json(struct buffer *buffer, const json_t *json, size_t flags)
{
    if (json_dump_callback(json, add_dumped, buffer, flags) != 0)
        buffer->has_failed = true;
}
