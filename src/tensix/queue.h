/* One core's descriptors, in one mode. */
#pragma once

#include "tensix/schedule.h"

struct queue {
    struct descriptor *descriptors;
    const struct task **tasks; /* that each came from; NULL if it only comes to the first barrier */
    uint32_t count;
};

struct queue_source {
    const struct plan *plan;
    const struct capacity *capacity;
    const struct storage *storage;
    const struct schedule *schedule;
    enum mode mode;
    uint32_t values; /* where they start in L1 */
};

size_t most_descriptors(const struct queue_source *source, const struct core_layout *layout);

/* For the core whose layout this is. Free the queue also on failure. */
ingot_status queue_fill(const struct queue_source *source, const struct core_layout *layout, struct queue *queue,
                        ingot_error *err);
void queue_free(struct queue *queue);

/* Chooses the weights that stay in L1, and returns how many of `room` bytes they take. */
uint32_t queue_keep_weights(struct queue *queue, const struct crew *crew, uint32_t room);
