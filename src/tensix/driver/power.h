/* The card's clock: full while it is used, and low from a second or two after. Only a change asks the driver.
 * The cores and DRAM stay on throughout, because the firmware resets cores that are turned off. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "tensix/driver/kmd.h"

/* Starts zeroed. */
struct power {
    const struct kmd *kmd; /* set once the watcher runs */
    pthread_t watcher;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_full, was_used, is_ending;
};

ingot_status power_start(struct power *power, const struct kmd *kmd, ingot_error *err);
ingot_status power_use(struct power *power, ingot_error *err);

/* Lowers the clock. The driver turns the rest off when the file is closed. */
void power_end(struct power *power);
