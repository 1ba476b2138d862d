/* The two ends of a circular buffer in L1. Each end lives on one processor, which keeps its own place. */
#pragma once

#include "tensix/kernels/core.h"

/* The producer takes room for blocks, fills them, and pushes them in the same order. */
bool ring_has_room(enum ring_id ring, uint32_t pages);
uint32_t ring_take_room(enum ring_id ring, uint32_t pages); /* once there is room; returns its address */
void ring_push(enum ring_id ring, uint32_t pages);

/* The consumer waits for the oldest block, and pops it once nothing reads it any more. */
uint32_t ring_front(enum ring_id ring, uint32_t pages);
void ring_pop(enum ring_id ring, uint32_t pages);

/* Puts how long ring_front has waited into the job's times, and starts again from zero. */
void ring_log_waits(void);
