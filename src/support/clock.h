/* The program's one clock. */
#pragma once

#include <time.h>

/* Wall time, from some fixed moment: that of CLOCK_MONOTONIC. */
static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
