/* Speeds, and what has to be said about them. */
#pragma once

#include <math.h>

#include "ingot.h"

/* Goes with every speed from a simulator that has no timing model. */
#define SIMULATOR_CAVEAT "the simulator's wall time, which says nothing about a card"

static inline bool has_meaningful_time(const ingot_device_info *device)
{
    return device->modelled || !device->simulated;
}

/* Goes before the unit of every figure that rests on the device's time. */
static inline const char *modelled_mark(const ingot_device_info *device)
{
    return device->modelled ? "modelled " : "";
}

static inline double seconds_since(const ingot_session *session, ingot_device_time start)
{
    return ingot_session_time(session).seconds - start.seconds;
}

/* NaN for no tokens. */
static inline double tokens_per_second(size_t tokens, double seconds)
{
    return tokens ? (double)tokens / seconds : NAN;
}
