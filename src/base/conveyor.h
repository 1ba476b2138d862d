/* Things that any thread may make, and that the calling thread then takes in order. */
#pragma once

#include "ingot.h"

struct conveyor {
    size_t count;
    size_t slot_bytes; /* room for one thing */
    void (*make)(void *context, size_t index, void *slot);
    ingot_status (*take)(void *context, size_t index, const void *slot, ingot_error *err); /* may be NULL */
    void *context;
};

/* Stops at the first failure to take. `threads` is the most to use, and counts the caller's. */
ingot_status conveyor_run(const struct conveyor *conveyor, uint32_t threads, ingot_error *err);
