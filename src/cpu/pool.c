#include "cpu/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cpu/machine.h"

enum {
    MAX_THREADS = 1024,
    SPINS = 8192, /* some 200 microseconds: longer than the gap between two steps, and short beside a time slice */
};

struct pool {
    struct phase *phases;
    uint32_t n_phases, n_threads;
    bool closing;
    atomic_uint doorbell; /* counts runs */
    atomic_uint left;     /* workers that are through with this run */
    atomic_uint sleepers;
    pthread_mutex_t lock;
    pthread_cond_t woken;
    struct worker {
        struct pool *pool;
        pthread_t handle;
    } workers[]; /* by thread number; the first entry is unused */
};

static _Thread_local uint32_t this_thread;

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static void await(struct pool *pool, const atomic_uint *counter, uint32_t target)
{
    for (int spin = 0; spin < SPINS; spin++, relax())
        if (*counter == target)
            return;
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (*counter != target)
        pthread_cond_wait(&pool->woken, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

/* The atomics are sequentially consistent, so either this sees the sleeper or the sleeper sees the new count. */
static void advance(struct pool *pool, atomic_uint *counter, uint32_t target)
{
    if (++*counter != target || pool->sleepers == 0)
        return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->woken);
    pthread_mutex_unlock(&pool->lock);
}

/* A phase ends when its tasks are done, not when every thread has arrived: a late thread holds nobody up. */
static void work(struct pool *pool)
{
    for (struct phase *phase = pool->phases; phase < pool->phases + pool->n_phases; phase++) {
        for (uint32_t task = phase->claimed++; task < phase->n_tasks; task = phase->claimed++) {
            phase->run(phase->context, task);
            advance(pool, &phase->finished, phase->n_tasks);
        }
        await(pool, &phase->finished, phase->n_tasks);
    }
}

static void *serve(void *argument)
{
    const struct worker *worker = argument;
    struct pool *pool = worker->pool;
    this_thread = (uint32_t)(worker - pool->workers);
    for (uint32_t run = 1;; run++) {
        await(pool, &pool->doorbell, run);
        if (pool->closing)
            return NULL;
        work(pool);
        advance(pool, &pool->left, pool->n_threads - 1);
    }
}

static void ring(struct pool *pool)
{
    advance(pool, &pool->doorbell, pool->doorbell + 1);
}

void pool_run(struct pool *pool, struct phase *phases, uint32_t n_phases)
{
    for (uint32_t i = 0; i < n_phases; i++) {
        atomic_store_explicit(&phases[i].claimed, 0, memory_order_relaxed);
        atomic_store_explicit(&phases[i].finished, 0, memory_order_relaxed);
    }
    pool->phases = phases;
    pool->n_phases = n_phases;
    pool->left = 0;
    ring(pool);
    work(pool);
    await(pool, &pool->left, pool->n_threads - 1);
}

/* Workers start with every signal blocked, so that the program's handlers run on the program's own threads. */
static int start_workers(struct pool *pool, uint32_t threads)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = 0;
    while (!failure && pool->n_threads < threads) {
        struct worker *worker = &pool->workers[pool->n_threads];
        worker->pool = pool;
        failure = pthread_create(&worker->handle, NULL, serve, worker);
        pool->n_threads += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

ingot_status pool_create(uint32_t threads, struct pool **pool, ingot_error *err)
{
    *pool = NULL;
    if (threads > MAX_THREADS)
        return FAIL(err, INGOT_BAD_ARGUMENT, "%u threads were asked for, and the most is %d", threads, MAX_THREADS);
    if (threads == 0)
        threads = machine_cores();
    struct pool *created = calloc(1, sizeof *created + threads * sizeof(struct worker));
    if (!created)
        return FAIL_NO_MEMORY(err);
    created->n_threads = 1;
    pthread_mutex_init(&created->lock, NULL);
    pthread_cond_init(&created->woken, NULL);
    int failure = start_workers(created, threads);
    if (failure) {
        pool_destroy(created);
        return FAIL(err, INGOT_IO, "cannot start %u threads: %s", threads, strerror(failure));
    }
    *pool = created;
    return INGOT_OK;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pool->closing = true;
    ring(pool);
    for (uint32_t i = 1; i < pool->n_threads; i++)
        pthread_join(pool->workers[i].handle, NULL);
    pthread_cond_destroy(&pool->woken);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

uint32_t pool_threads(const struct pool *pool)
{
    return pool->n_threads;
}

uint32_t pool_thread(void)
{
    return this_thread;
}
