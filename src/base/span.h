/* Borrowed bytes, with no terminator. */
#pragma once

#include <stdbool.h>
#include <string.h>

struct span {
    const char *bytes;
    size_t length;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_between(struct span span, size_t start, size_t end)
{
    return (struct span){span.bytes + start, end - start};
}

static inline struct span span_from(struct span span, size_t start)
{
    return span_between(span, start, span.length);
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
    return span.length >= strlen(prefix) && memcmp(span.bytes, prefix, strlen(prefix)) == 0;
}

/* The arguments of "%.*s", cut short enough to leave room for the rest of a message. */
#define SPAN_SHOWN(span) (int)((span).length < 80 ? (span).length : 80), (span).bytes
