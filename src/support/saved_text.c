#include "saved_text.h"

#include <string.h>
#include <utf8proc.h>

size_t utf8_text_length(const char *bytes, size_t length)
{
    size_t at = 0;
    while (at < length && bytes[at] != '\0') {
        utf8proc_int32_t character;
        utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)bytes + at, (utf8proc_ssize_t)(length - at), &character);
        if (size < 0)
            break;
        at += (size_t)size;
    }
    return at;
}

size_t byte_order_mark_length(const char *bytes, size_t length)
{
    static const char mark[] = "\xef\xbb\xbf";
    return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}
