#include "text/utf8_stream.h"

#include <string.h>
#include <utf8proc.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

/* The size of a character that starts with the held bytes and then `next`; 0 if there is none. Every valid start can
 * be finished with the lowest continuation byte or with the highest. */
static size_t size_if_extended(const struct utf8_stream *stream, uint8_t next)
{
    static const uint8_t continuations[] = {0x80, 0xbf};
    for (size_t i = 0; i < sizeof continuations; i++) {
        uint8_t finished[sizeof stream->held];
        memset(finished, continuations[i], sizeof finished);
        memcpy(finished, stream->held, stream->n_held);
        finished[stream->n_held] = next;
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate(finished, sizeof finished, &character);
        if (size > 0)
            return (size_t)size;
    }
    return 0;
}

size_t utf8_stream_push(struct utf8_stream *stream, const char *bytes, size_t length, char *out)
{
    size_t written = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t next = (uint8_t)bytes[i];
        if (size_if_extended(stream, next) == 0)
            written += utf8_stream_flush(stream, out + written);
        size_t size = size_if_extended(stream, next);
        stream->held[stream->n_held++] = next;
        if (size == 0) {
            written += utf8_stream_flush(stream, out + written);
        } else if (size == stream->n_held) {
            memcpy(out + written, stream->held, size);
            written += size;
            stream->n_held = 0;
        }
    }
    return written;
}

size_t utf8_stream_flush(struct utf8_stream *stream, char *out)
{
    if (stream->n_held == 0)
        return 0;
    stream->n_held = 0;
    return (size_t)utf8proc_encode_char(REPLACEMENT_CHARACTER, (utf8proc_uint8_t *)out);
}
