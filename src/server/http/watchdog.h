/* Notices that the device has failed or hung. One thread checks, and any may ask. */
#pragma once

#include <stdatomic.h>

#include "fault.h"
#include "server.h"

/* Starts zeroed but for the first two. */
struct watchdog {
    struct scheduler *scheduler;
    double step_timeout; /* in seconds; 0 for none */
    uint64_t steps;
    double stuck_seconds;
    atomic_bool has_barked; /* for good, after `failure` was written */
    ingot_error failure;
};

/* `seconds` is how long the caller slept since it last checked. Summing those, and not reading the clock, leaves out
 * the time for which the whole process was stopped. */
void watchdog_check(struct watchdog *watchdog, double seconds);

bool watchdog_is_content(const struct watchdog *watchdog, struct fault *fault);
