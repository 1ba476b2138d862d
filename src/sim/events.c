#include "sim/events.h"

#include <stdlib.h>

static bool is_before(const struct event *a, const struct event *b)
{
    return a->due < b->due || (a->due == b->due && a->serial < b->serial);
}

bool events_add(struct events *events, cycle due, event_handler *handler, struct packet *packet)
{
    if (events->count == events->capacity) {
        uint32_t capacity = events->capacity ? 2 * events->capacity : 16;
        struct event *heap = realloc(events->heap, capacity * sizeof *heap);
        if (!heap)
            return false;
        events->heap = heap;
        events->capacity = capacity;
    }
    struct event event = {due, events->added++, handler, packet};
    uint32_t at = events->count++;
    for (; at > 0 && is_before(&event, &events->heap[(at - 1) / 2]); at = (at - 1) / 2)
        events->heap[at] = events->heap[(at - 1) / 2];
    events->heap[at] = event;
    return true;
}

struct event events_take(struct events *events)
{
    struct event *heap = events->heap;
    struct event first = heap[0];
    struct event last = heap[--events->count];
    uint32_t at = 0;
    for (uint32_t child = 1; child < events->count; at = child, child = 2 * at + 1) {
        child += child + 1 < events->count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}
