/* Circular buffers between two processors of a core. Both ends ask for the same sizes in the same order, and so agree
 * on every block's place. */
#pragma once

#include "tensix/kernels/core.h"

struct ring_place {
    uint32_t offset;
    uint32_t passed; /* bytes since the restart */
};

/* This processor's end of each ring. To go back to an earlier place reads blocks again. */
extern struct ring_end {
    struct ring_place place;
    struct region ring;
} ring_ends[RING_COUNT];

void rings_restart(enum mode mode);

/* Moves on by a block, and returns its address. */
static inline uint32_t ring_advance(enum ring_id id, uint32_t bytes)
{
    struct ring_end *end = &ring_ends[id];
    uint32_t left = end->ring.bytes - end->place.offset;
    if (bytes > left)
        end->place = (struct ring_place){0, end->place.passed + left};
    end->place.offset += bytes;
    end->place.passed += bytes;
    return end->ring.address + end->place.offset - bytes;
}

/* The producer: whether it may fill all that it has passed. */
static inline bool ring_has_room(enum ring_id id)
{
    return ring_ends[id].place.passed - mailbox->rings[id].popped <= ring_ends[id].ring.bytes;
}

static inline void ring_push(enum ring_id id)
{
    mailbox->rings[id].pushed = ring_ends[id].place.passed;
}

/* The consumer: whether all that it has passed is filled. */
static inline bool ring_is_filled(enum ring_id id)
{
    return has_reached(mailbox->rings[id].pushed, ring_ends[id].place.passed);
}

static inline void ring_pop(enum ring_id id)
{
    mailbox->rings[id].popped = ring_ends[id].place.passed;
}
