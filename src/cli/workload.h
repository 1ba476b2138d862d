/* What bench and profile measure: steps of arbitrary tokens, from a cache of random values. Each ends in a draw, as in
 * run, since that decides what the device has to send. */
#pragma once

#include "options.h"

/* Starts zeroed. */
struct workload {
    ingot_model *model;
    ingot_session *session;
    const ingot_device_info *device;
    ingot_sampler *sampler;
    size_t depth;
    uint32_t *tokens;  /* arbitrary: speed does not depend on them */
    ingot_feed *feeds; /* [sequences] */
    ingot_draw *draws; /* [sequences] */
};

/* Each of `sequences` starts at --depth, and has room for `length` more. Unless the device keeps no meaningful time, it
 * has run a step, so that what follows is its steady state. */
ingot_status workload_open(struct workload *workload, const struct options *options, size_t sequences, size_t length,
                           ingot_error *err);
void workload_close(struct workload *workload);

/* Sets the first `sequences` feeds to `length` tokens each, `offset` tokens past the depth. What a sequence holds from
 * there on is forgotten. */
void workload_aim(struct workload *workload, size_t sequences, size_t offset, size_t length);

/* Aims, and runs the step. */
ingot_status workload_step(struct workload *workload, size_t sequences, size_t offset, size_t length, ingot_error *err);
