/* A choice among fixed JSON texts, a byte at a time: the values of an enum, or the keys of an object. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/arena.h"

struct literal {
    const char *text; /* its one spelling */
    const json_t *value;
    uint32_t order; /* how many were added before it */
};

/* Starts zeroed. All but literals_add need it sorted. */
struct literals {
    struct literal *items;
    uint32_t count;
};

/* `value` is a scalar that outlives the list. False if memory ran out. */
bool literals_add(struct arena *arena, struct literals *literals, const json_t *value);
void literals_sort(struct literals *literals);

/* NULL if it is not there. */
const struct literal *literals_find(const struct literals *literals, const char *text);

/* Starts zeroed. The literals from `first` up to `end` begin with the `length` bytes so far. */
struct literal_cursor {
    uint32_t first, end, length;
};

bool literals_take(const struct literals *literals, struct literal_cursor *cursor, uint8_t byte);

/* The one that has been read whole, or NULL. */
const struct literal *literals_completed(const struct literals *literals, const struct literal_cursor *cursor);
