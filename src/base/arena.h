/* Things that are released together, so that a reader can return at its first failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
struct arena {
    struct arena_entry *newest;
};

/* Zeroed. These three return NULL when memory runs out. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
__attribute__((format(printf, 2, 3))) char *arena_format(struct arena *arena, const char *format, ...);

/* `items` with room for one more. It must have grown from NULL by this call alone, which keeps its capacity implied. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size);

/* Has the arena call `release(object)` at its end. False if memory ran out, and then `object` is already released. */
bool arena_adopt(struct arena *arena, void *object, void (*release)(void *object));

/* Newest first. The arena is then empty, and may be used again. */
void arena_free(struct arena *arena);
