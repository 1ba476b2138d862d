/* Wall time, and speeds from it. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <time.h>

/* Goes with every speed from a simulated device. */
#define SIMULATOR_CAVEAT "the simulator's wall time, which says nothing about a card"

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* NaN for no tokens. */
static inline double tokens_per_second(size_t tokens, double seconds)
{
    return tokens ? (double)tokens / seconds : NAN;
}
