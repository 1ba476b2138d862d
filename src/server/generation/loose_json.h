/* A value as models write it, copied as strict JSON while it arrives. They put line breaks and stray backslashes in
 * strings, leave commas at the end, and use Python's quotes, True, False and None. */
#pragma once

#include "buffer.h"

enum { MAX_LOOSE_DEPTH = 128 };

/* Starts zeroed. */
struct loose_json {
    enum { EXPECTS_VALUE, EXPECTS_KEY, EXPECTS_COLON, EXPECTS_COMMA } expects; /* after the string in hand, if any */
    char quote;                                                                /* that ends that string */
    bool owes_comma;
    size_t depth;
    char closers[MAX_LOOSE_DEPTH];
};

enum loose_step { LOOSE_GOES_ON, LOOSE_NEEDS_MORE, LOOSE_ENDED, LOOSE_BAD };

/* Copies the next byte, escape or word of the `length` bytes at `text`, and adds its size to `*at`. */
enum loose_step loose_json_step(struct loose_json *json, const char *text, size_t length, size_t *at,
                                struct buffer *out);

/* Whether all of `text` is one value. */
bool loose_json_copy(const char *text, size_t length, struct buffer *out);

/* Adds the bytes as they are written inside a JSON string. */
void add_escaped(struct buffer *out, const char *bytes, size_t length);

static inline bool is_blank(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}
