/* JSON strings within limits, a byte at a time, quotes and all. */
#pragma once

#include "base/span.h"
#include "text/grammar/automaton.h"

/* A count with no limit. */
#define UNLIMITED (UINT32_MAX - 1)

struct quoted_limits {
    uint32_t least, most;              /* in characters */
    const struct automaton *automaton; /* NULL for any text; otherwise it sees to `least` too */
    bool has_format;                   /* so a validator may admit more than the automaton does */
};

bool quoted_is_impossible(const struct quoted_limits *limits);
bool quoted_admits(const struct quoted_limits *limits, const json_t *string);

/* Starts zeroed. */
struct quoted_cursor {
    uint32_t length, code; /* whole characters, and the bits of the next one so far */
    uint16_t state;
    uint8_t phase, size, left; /* the next one's bytes or hex digits: in all, and to come */
};

/* False unless some string within the limits goes on with this byte. */
bool quoted_take(const struct quoted_limits *limits, struct quoted_cursor *cursor, uint8_t byte);
bool quoted_is_complete(const struct quoted_cursor *cursor);

/* Plain text is whole characters that need no escape. Returns how many there are, or 0 if the text is not plain. */
size_t quoted_plain_length(struct span text);

/* If any plain text may come next up to some length, and no more, that length; otherwise -1. */
int64_t quoted_plain_room(const struct quoted_limits *limits, const struct quoted_cursor *cursor);
