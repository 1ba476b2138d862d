#include "tensix/driver/power.h"

#include <time.h>

#include "base/error.h"
#include "base/thread.h"

enum { IDLE_SECONDS = 1 };

static ingot_status set_clock(const struct kmd *kmd, bool full, ingot_error *err)
{
    struct kmd_power request = {
        .bytes = sizeof request,
        .valid_flags = KMD_POWER_KNOWN_FLAGS,
        .power_flags = KMD_POWER_CORES | KMD_POWER_DRAM | (full ? KMD_POWER_FULL_CLOCK : 0),
    };
    return kmd_ask(
        kmd, KMD_SET_POWER_STATE, &request,
        "power the card up: its firmware is hung or old; reset it with `tt-smi -r`, or update it with tt-flash", err);
}

static void wait_until_idle(struct power *power)
{
    while (power->was_used && !power->is_ending) {
        power->was_used = false;
        struct timespec deadline;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += IDLE_SECONDS;
        while (!power->is_ending &&
               pthread_cond_clockwait(&power->changed, &power->lock, CLOCK_MONOTONIC, &deadline) == 0)
            continue;
    }
}

static void *watch(void *argument)
{
    struct power *power = argument;
    pthread_mutex_lock(&power->lock);
    while (power->is_full) {
        wait_until_idle(power);
        /* If this fails, so will the next use, which has a caller to tell. */
        (void)set_clock(power->kmd, false, NULL);
        power->is_full = false;
        while (!power->is_full && !power->is_ending)
            pthread_cond_wait(&power->changed, &power->lock);
    }
    pthread_mutex_unlock(&power->lock);
    return NULL;
}

ingot_status power_start(struct power *power, const struct kmd *kmd, ingot_error *err)
{
    TRY(set_clock(kmd, true, err));
    *power = (struct power){.kmd = kmd,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER,
                            .is_full = true,
                            .was_used = true};
    if (thread_create(&power->watcher, watch, power) == 0)
        return INGOT_OK;
    power->kmd = NULL;
    return FAIL(err, INGOT_NO_MEMORY, "cannot start the thread that lowers the card's clock");
}

ingot_status power_use(struct power *power, ingot_error *err)
{
    ingot_status status = INGOT_OK;
    pthread_mutex_lock(&power->lock);
    power->was_used = true;
    if (!power->is_full) {
        status = set_clock(power->kmd, true, err);
        power->is_full = status == INGOT_OK;
        pthread_cond_signal(&power->changed);
    }
    pthread_mutex_unlock(&power->lock);
    return status;
}

void power_end(struct power *power)
{
    if (!power->kmd)
        return;
    pthread_mutex_lock(&power->lock);
    power->is_ending = true;
    pthread_cond_signal(&power->changed);
    pthread_mutex_unlock(&power->lock);
    pthread_join(power->watcher, NULL);
}
