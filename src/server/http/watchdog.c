#include "watchdog.h"

#include <microhttpd.h>
#include <stdio.h>

#include "scheduler.h"

void watchdog_check(struct watchdog *watchdog, double seconds)
{
    if (watchdog->has_barked)
        return;
    struct scheduler_state state = scheduler_state(watchdog->scheduler);
    bool is_same_step = state.steps == watchdog->steps && state.step_seconds >= seconds;
    watchdog->stuck_seconds = is_same_step ? watchdog->stuck_seconds + seconds : 0;
    watchdog->steps = state.steps;

    if (state.has_failed) {
        watchdog->failure = state.failure;
        watchdog->has_barked = true;
    } else if (watchdog->step_timeout > 0 && watchdog->stuck_seconds >= watchdog->step_timeout) {
        watchdog->failure.status = INGOT_DEVICE;
        snprintf(watchdog->failure.message, sizeof watchdog->failure.message,
                 "the device hung: a step has taken more than %g s (--step-timeout)", watchdog->step_timeout);
        watchdog->has_barked = true;
    }
}

bool watchdog_is_content(const struct watchdog *watchdog, struct fault *fault)
{
    return !watchdog->has_barked ||
           fail(fault, MHD_HTTP_SERVICE_UNAVAILABLE, "device_failed", "%s", watchdog->failure.message);
}
