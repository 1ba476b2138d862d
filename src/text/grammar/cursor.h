/* A place in one value of one shape. It takes a byte only if the value can still be finished, so no text is a dead end.
 */
#pragma once

#include "text/grammar/rules.h"

/* The white space since the last thing that was not. Starts zeroed. */
struct gap {
    uint16_t newlines, spaces;
};

/* A gap is one space, or up to two newlines and an indent that suits `depth`. */
bool gap_take(struct gap *gap, uint8_t byte, uint32_t depth);

struct container_cursor {
    const struct rule *awaited; /* of the latest item or member */
    uint32_t count;             /* of items, or of members that were not required */
    uint32_t next;              /* the first property that may still come */
    struct literal_cursor key;
    struct quoted_cursor other_key;
    struct gap gap;
    uint8_t phase;
    bool may_be_other; /* the key so far */
};

/* Starts zeroed, but for its shape. */
struct cursor {
    const struct shape *shape;
    union {
        struct container_cursor container;
        struct literal_cursor literal;
        struct number_cursor number;
        struct quoted_cursor string;
    };
};

enum move {
    REFUSED, /* and the cursor is spoilt */
    TAKEN,
    DESCENDS, /* the byte must start a value of the awaited rule, which the cursor is now past */
};

/* `depth` counts the arrays and objects around the value. */
enum move cursor_take(struct cursor *cursor, uint8_t byte, uint32_t depth);
bool cursor_is_complete(const struct cursor *cursor);

/* About how long cursor_take may need, where a character of a string needs 1. */
uint32_t cursor_cost(const struct cursor *cursor);

/* As quoted_plain_room. */
int64_t cursor_plain_room(const struct cursor *cursor);
