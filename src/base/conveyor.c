#include "base/conveyor.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"
#include "base/thread.h"

enum {
    MAX_THREADS = 16, /* more would only wait for the one that takes */
    SLOTS_PER_THREAD = 4,
    SLOT_ALIGNMENT = 64,
};

struct belt {
    const struct conveyor *conveyor;
    uint8_t *slots;
    size_t n_slots, stride;
    pthread_mutex_t lock; /* over all below */
    pthread_cond_t made, freed;
    size_t claimed, taken, end;
    bool is_made[MAX_THREADS * SLOTS_PER_THREAD];
};

static void *slot_of(const struct belt *belt, size_t index)
{
    return belt->slots + index % belt->n_slots * belt->stride;
}

/* Holding the lock: makes the next thing, or waits for `change` if there is none or no room for it. */
static void make_or_wait(struct belt *belt, pthread_cond_t *change)
{
    if (belt->claimed == MIN(belt->end, belt->taken + belt->n_slots)) {
        pthread_cond_wait(change, &belt->lock);
        return;
    }
    size_t index = belt->claimed++;
    pthread_mutex_unlock(&belt->lock);
    belt->conveyor->make(belt->conveyor->context, index, slot_of(belt, index));
    pthread_mutex_lock(&belt->lock);
    belt->is_made[index % belt->n_slots] = true;
    pthread_cond_signal(&belt->made);
}

static void *make_all(void *argument)
{
    struct belt *belt = argument;
    pthread_mutex_lock(&belt->lock);
    while (belt->claimed < belt->end)
        make_or_wait(belt, &belt->freed);
    pthread_mutex_unlock(&belt->lock);
    return NULL;
}

static ingot_status take_all(struct belt *belt, ingot_error *err)
{
    ingot_status status = INGOT_OK;
    pthread_mutex_lock(&belt->lock);
    for (size_t index = 0; index < belt->end && status == INGOT_OK; index++) {
        while (!belt->is_made[index % belt->n_slots])
            make_or_wait(belt, &belt->made);
        pthread_mutex_unlock(&belt->lock);
        if (belt->conveyor->take)
            status = belt->conveyor->take(belt->conveyor->context, index, slot_of(belt, index), err);
        pthread_mutex_lock(&belt->lock);
        belt->is_made[belt->taken++ % belt->n_slots] = false;
        pthread_cond_signal(&belt->freed);
    }
    belt->end = belt->claimed;
    pthread_cond_broadcast(&belt->freed);
    pthread_mutex_unlock(&belt->lock);
    return status;
}

ingot_status conveyor_run(const struct conveyor *conveyor, uint32_t threads, ingot_error *err)
{
    threads = MAX(MIN(threads, MAX_THREADS), 1);
    struct belt belt = {
        .conveyor = conveyor,
        .n_slots = threads * SLOTS_PER_THREAD,
        .stride = ROUND_UP(conveyor->slot_bytes + 1, SLOT_ALIGNMENT),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .made = PTHREAD_COND_INITIALIZER,
        .freed = PTHREAD_COND_INITIALIZER,
        .end = conveyor->count,
    };
    if (!(belt.slots = aligned_alloc(SLOT_ALIGNMENT, belt.n_slots * belt.stride)))
        return FAIL_NO_MEMORY(err);
    pthread_t makers[MAX_THREADS];
    uint32_t started = 0; /* the caller can do without any */
    while (started < threads - 1 && thread_create(&makers[started], make_all, &belt) == 0)
        started++;
    ingot_status status = take_all(&belt, err);
    while (started > 0)
        pthread_join(makers[--started], NULL);
    free(belt.slots);
    return status;
}
