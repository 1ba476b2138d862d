/* A place in a JSON value of some rules, which moves a byte at a time and can go back to where it was last kept.
 *
 * Whichever branches a text belongs to, its brackets are the same. So there is one stack, with a level for each value
 * that is open, and in each level a cursor for every shape that the value may still have. Choices then add up, and
 * never multiply. */
#pragma once

#include "text/grammar/cursor.h"

struct stack {
    struct cursor *cursors;
    uint32_t n_levels;
    uint32_t starts[MAX_NESTING + 2]; /* of each level among the cursors, and then the end of the last */
};

struct reader {
    const struct rules *rules;
    struct stack now, kept;
    uint32_t n_shared;     /* levels in which the two are the same */
    uint64_t *marks, mark; /* by a shape's index: it is marked if the two are equal */
    uint64_t work;         /* so far, in the units of cursor_cost */
};

/* False if memory ran out. Close it either way. */
bool reader_open(struct reader *reader, const struct rules *rules);
void reader_close(struct reader *reader);

/* After false, it must be rewound. The first byte is that of the value, and nothing follows its last. */
bool reader_take(struct reader *reader, uint8_t byte);
void reader_keep(struct reader *reader);
void reader_rewind(struct reader *reader);

bool reader_is_complete(const struct reader *reader);

/* As quoted_plain_room. */
int64_t reader_plain_room(const struct reader *reader);
