/* The hub's descriptors. DO_BEGIN, which has no parameters, waits for the doorbell and hands out the step record.
 * DO_RELEASE ends a phase once every core that worked in it has arrived. */
#pragma once

#include "tensix/protocol/descriptor.h"

struct release {
    uint32_t arrivals;
};

DESCRIPTOR_CODEC(release)

static inline bool is_barrier(const struct descriptor *descriptor)
{
    return descriptor->op == DO_BEGIN || descriptor->op == DO_RELEASE;
}
