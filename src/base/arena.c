#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct arena_entry {
    struct arena_entry *older;
    void *object;
    void (*release)(void *object);
};

bool arena_adopt(struct arena *arena, void *object, void (*release)(void *object))
{
    struct arena_entry *entry = malloc(sizeof *entry);
    if (!entry) {
        release(object);
        return false;
    }
    *entry = (struct arena_entry){arena->newest, object, release};
    arena->newest = entry;
    return true;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    return memory && arena_adopt(arena, memory, free) ? memory : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length >= 0 && arena_adopt(arena, text, free) ? text : NULL;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (count == 0)
        return arena_alloc(arena, 1, size);
    bool full = (count & (count - 1)) == 0;
    if (!full)
        return items;
    void *larger = arena_alloc(arena, 2 * count, size);
    return larger ? memcpy(larger, items, count * size) : NULL;
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_entry *entry = arena->newest;
        arena->newest = entry->older;
        entry->release(entry->object);
        free(entry);
    }
}
