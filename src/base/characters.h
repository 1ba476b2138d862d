/* Walking over UTF-8. */
#pragma once

#include <utf8proc.h>

#include "base/span.h"

/* The size of the character that `text` starts with; negative if it starts with none. */
static inline ptrdiff_t read_character(struct span text, int32_t *character)
{
    *character = (uint8_t)text.bytes[0];
    return *character < 0x80 ? 1 : utf8proc_iterate((const uint8_t *)text.bytes, (ptrdiff_t)text.length, character);
}

static inline bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* How many bytes at the start of `text` are valid UTF-8. */
static inline size_t valid_length(struct span text)
{
    size_t valid = 0;
    int32_t character;
    for (ptrdiff_t size; valid < text.length && (size = read_character(span_from(text, valid), &character)) > 0;)
        valid += (size_t)size;
    return valid;
}
