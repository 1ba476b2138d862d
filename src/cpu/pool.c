#include "cpu/pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/machine.h"
#include "base/numeric.h"
#include "base/thread.h"

enum {
    MAX_THREADS = 1024,
    HEAD_START_BYTES = 1 << 18, /* well within a core's own cache */
    SPINS = 8192, /* some 200 microseconds: longer than the gap between two steps, and short beside a time slice */
};

struct pool {
    const struct phase *phases;
    uint32_t n_phases, n_threads;
    bool closing;
    uint64_t tasks_before;                             /* in all earlier runs */
    alignas(CACHE_LINE) atomic_uint_fast64_t doorbell; /* counts runs */
    atomic_uint_fast64_t left;                         /* workers that are through with this run */
    alignas(CACHE_LINE) atomic_uint_fast64_t finished; /* tasks, ever */
    alignas(CACHE_LINE) atomic_uint sleepers;
    pthread_mutex_t lock;
    pthread_cond_t woken;
    struct worker {
        /* Among all tasks ever, the first of its run that nobody has taken; stale while it lies before that run. */
        alignas(CACHE_LINE) atomic_uint_fast64_t next;
        struct pool *pool;
        pthread_t handle; /* not of the first, which is the caller */
    } workers[];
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

static void await(struct pool *pool, const atomic_uint_fast64_t *counter, uint64_t target)
{
    for (int spin = 0; spin < SPINS; spin++, relax())
        if (*counter >= target)
            return;
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (*counter < target)
        pthread_cond_wait(&pool->woken, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

/* The atomics are sequentially consistent, so either this sees the sleeper or the sleeper sees the new count. */
static void advance(struct pool *pool, atomic_uint_fast64_t *counter, uint64_t by, uint64_t target)
{
    if (atomic_fetch_add(counter, by) + by != target || pool->sleepers == 0)
        return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->woken);
    pthread_mutex_unlock(&pool->lock);
}

static uint64_t run_start(const struct pool *pool, const struct phase *phase, uint32_t owner)
{
    return DIV_UP((uint64_t)phase->n_tasks * owner, pool->n_threads);
}

/* Does what is left of one thread's run, and returns how many tasks that was. `first` numbers the phase's first. */
static uint32_t take_from(struct pool *pool, uint32_t owner, const struct phase *phase, uint64_t first)
{
    const uint64_t start = first + run_start(pool, phase, owner), end = first + run_start(pool, phase, owner + 1);
    uint32_t done = 0;
    atomic_uint_fast64_t *next = &pool->workers[owner].next;
    for (uint_fast64_t seen = start < end ? *next : end; MAX(seen, start) < end;) {
        uint64_t task = MAX(seen, start);
        if (!atomic_compare_exchange_weak(next, &seen, task + 1))
            continue;
        phase->run(phase->context, (uint32_t)(task - first));
        done++;
        seen = task + 1;
    }
    return done;
}

/* How far a thread has fetched into its run of a later phase. */
struct head_start {
    const struct phase *phase;
    size_t bytes;
};

/* Memory would otherwise be idle through every barrier, and through the phases that one thread does alone. */
static void fetch_while_waiting(struct pool *pool, const struct phase *now, uint64_t end, struct head_start *ahead)
{
    const struct phase *last = pool->phases + pool->n_phases - 1;
    for (; ahead->phase < last && (ahead->phase <= now || !ahead->phase->stream); ahead->phase++)
        ahead->bytes = 0;
    if (ahead->phase <= now || !ahead->phase->stream)
        return;
    const uint64_t first = run_start(pool, ahead->phase, this_thread);
    const size_t run_bytes = (run_start(pool, ahead->phase, this_thread + 1) - first) * ahead->phase->task_bytes;
    const uint8_t *stream = ahead->phase->stream + first * ahead->phase->task_bytes;
    for (; ahead->bytes < MIN(run_bytes, HEAD_START_BYTES) && pool->finished < end; ahead->bytes += CACHE_LINE)
        __builtin_prefetch(stream + ahead->bytes, 0, 2);
}

/* A phase ends when its tasks are done, not when every thread has arrived: a late thread holds nobody up. */
static void work(struct pool *pool)
{
    uint64_t first = pool->tasks_before;
    struct head_start ahead = {pool->phases, 0};
    for (const struct phase *phase = pool->phases; phase < pool->phases + pool->n_phases; first += phase++->n_tasks) {
        const uint64_t end = first + phase->n_tasks;
        for (uint32_t i = 0; i == 0 || (i < pool->n_threads && pool->finished < end); i++) {
            uint32_t done = take_from(pool, (this_thread + i) % pool->n_threads, phase, first);
            if (done > 0)
                advance(pool, &pool->finished, done, end);
        }
        fetch_while_waiting(pool, phase, end, &ahead);
        await(pool, &pool->finished, end);
    }
}

static void *serve(void *argument)
{
    const struct worker *worker = argument;
    struct pool *pool = worker->pool;
    this_thread = (uint32_t)(worker - pool->workers);
    for (uint64_t run = 1;; run++) {
        await(pool, &pool->doorbell, run);
        if (pool->closing)
            return NULL;
        work(pool);
        advance(pool, &pool->left, 1, pool->n_threads - 1);
    }
}

static void ring(struct pool *pool)
{
    advance(pool, &pool->doorbell, 1, pool->doorbell + 1);
}

void pool_run(struct pool *pool, const struct phase *phases, uint32_t n_phases)
{
    pool->tasks_before = pool->finished;
    pool->phases = phases;
    pool->n_phases = n_phases;
    pool->left = 0;
    ring(pool);
    work(pool);
    await(pool, &pool->left, pool->n_threads - 1);
}

static int start_workers(struct pool *pool, uint32_t threads)
{
    int failure = 0;
    while (!failure && pool->n_threads < threads) {
        struct worker *worker = &pool->workers[pool->n_threads];
        worker->pool = pool;
        failure = thread_create(&worker->handle, serve, worker);
        pool->n_threads += !failure;
    }
    return failure;
}

ingot_status pool_create(uint32_t threads, struct pool **pool, ingot_error *err)
{
    *pool = NULL;
    if (threads > MAX_THREADS)
        return FAIL(err, INGOT_BAD_ARGUMENT, "%u threads were asked for, and the most is %d", threads, MAX_THREADS);
    if (threads == 0)
        threads = machine_cores();
    size_t bytes = sizeof(struct pool) + threads * sizeof(struct worker);
    struct pool *created = aligned_alloc(CACHE_LINE, bytes);
    if (!created)
        return FAIL_NO_MEMORY(err);
    memset(created, 0, bytes);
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
