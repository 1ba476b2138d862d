/* Turns token pieces, which may end anywhere, into whole characters. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct utf8_stream {
    uint8_t held[4]; /* the start of a character */
    size_t n_held;
};

/* At worst, what was held and each new byte all become U+FFFD. */
#define UTF8_STREAM_ROOM(length) (3 * ((size_t)(length) + 1))

/* Writes the characters that `bytes` complete to `out`, which holds UTF8_STREAM_ROOM(length) bytes, and returns
 * their size; no NUL is added. Each invalid sequence becomes one U+FFFD, as the Unicode standard recommends. */
size_t utf8_stream_push(struct utf8_stream *stream, const char *bytes, size_t length, char *out);

/* Ends the text: an unfinished character becomes U+FFFD. `out` holds UTF8_STREAM_ROOM(0) bytes. */
size_t utf8_stream_flush(struct utf8_stream *stream, char *out);
