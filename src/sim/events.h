/* Things that are due, earliest first; those due together come in the order they were added. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint64_t cycle;

#define NEVER UINT64_MAX

struct sim;
struct packet;

typedef void event_handler(struct sim *sim, struct packet *packet, cycle now);

struct event {
    cycle due;
    uint64_t serial;
    event_handler *handler;
    struct packet *packet;
};

struct events {
    struct event *heap;
    uint32_t count, capacity;
    uint64_t added;
};

static inline cycle events_next(const struct events *events)
{
    return events->count ? events->heap[0].due : NEVER;
}

bool events_add(struct events *events, cycle due, event_handler *handler, struct packet *packet); /* false: no memory */
struct event events_take(struct events *events);
