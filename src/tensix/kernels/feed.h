/* The reader's end of the rings. It opens a block, starts reads into it, closes it, and goes on at once;
 * keep_feeding, which runs in all of its waits, pushes each block when its reads have landed. */
#pragma once

#include "tensix/kernels/noc.h"

bool feed_has_room(enum ring_id ring, uint32_t pages);
uint32_t feed_open(enum ring_id ring, uint32_t pages);       /* once there is room; returns the block's address */
uint32_t feed_await_room(enum ring_id ring, uint32_t pages); /* waits for room, then opens */
void feed_read(enum ring_id ring, struct remote from, uint32_t to, uint32_t bytes);
void feed_close(enum ring_id ring);

/* Queues strips as the next operand tile. Several share a block; gather_end sends off a block that is not full. */
void gather(struct remote from, uint32_t strips);
void gather_tile(struct value value, uint32_t tile); /* the job's strips of it */
void gather_end(void);
