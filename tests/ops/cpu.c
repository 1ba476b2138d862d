/* What the CPU back end promises beyond its arithmetic. */
#include <sched.h>
#include <time.h>

#include "base/machine.h"
#include "cpu/cpu.h"
#include "cpu/pool.h"
#include "ops/harness/sketch.h"
#include "testing.h"

enum { PHASES = 5, TASKS = 13 };

static atomic_uint tasks_done[PHASES + 1], tasks_early;

static void count_task(const void *context, uint32_t task)
{
    size_t phase = (const atomic_uint *)context - tasks_done;
    tasks_early += tasks_done[phase - 1] != TASKS;
    if (task == phase)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL); /* long enough for the others to fall asleep */
    tasks_done[phase]++;
}

static void phases_run_in_order_on_sleeping_threads(void **state)
{
    (void)state;
    ingot_error err;
    struct pool *pool;
    assert_ok(pool_create(4, &pool, &err));
    struct phase phases[PHASES];
    for (int i = 0; i < PHASES; i++)
        phases[i] = (struct phase){.run = count_task, .context = &tasks_done[i + 1], .n_tasks = TASKS};
    for (int run = 0; run < 20; run++) {
        for (int i = 0; i <= PHASES; i++)
            tasks_done[i] = i == 0 ? TASKS : 0;
        pool_run(pool, phases, PHASES);
        assert_int_equal(tasks_done[PHASES], TASKS);
    }
    assert_int_equal(tasks_early, 0);
    pool_destroy(pool);
}

static void threads_follow_the_affinity_mask(void **state)
{
    (void)state;
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    uint32_t cores = machine_cores();
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_int_equal(cores, 1);
    assert_in_range(machine_cores(), 1, CPU_COUNT(&all));
}

static ingot_status load_cache(uint32_t kv_heads, uint32_t head_size, uint32_t blocks, ingot_error *err)
{
    struct sketch sketch;
    sketch_init(&sketch);
    int queries = sketch_embed(&sketch, random_tensor(&sketch, WEIGHT_F32, 1, kv_heads * head_size, 1));
    sketch_attention(&sketch, NO_BUFFER, queries, sketch_cache(&sketch, kv_heads, head_size));
    struct device *device;
    ingot_status status = cpu_backend.open(&(struct device_options){0}, &device, err);
    if (status == INGOT_OK)
        status =
            cpu_backend.load(device, &sketch.plan, &(struct capacity){1, 1, BLOCK_POSITIONS, .blocks = blocks}, err);
    cpu_backend.close(device);
    sketch_destroy(&sketch);
    return status;
}

static void an_unused_cache_needs_no_memory(void **state)
{
    (void)state;
    ingot_error err;
    assert_ok(load_cache(8, 128, 1 << 20, &err)); /* 256 GiB */
}

static void what_is_past_a_limit_is_refused(void **state)
{
    (void)state;
    ingot_error err;
    struct device *device;
    assert_refused(load_cache(1, 576, 1, &err), INGOT_UNSUPPORTED, "size 576");
    assert_refused(load_cache(1024, 512, UINT32_MAX, &err), INGOT_NO_MEMORY, "the KV cache");
    assert_refused(cpu_backend.open(&(struct device_options){.threads = 5000}, &device, &err), INGOT_BAD_ARGUMENT,
                   "5000 threads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phases_run_in_order_on_sleeping_threads),
        cmocka_unit_test(threads_follow_the_affinity_mask),
        cmocka_unit_test(an_unused_cache_needs_no_memory),
        cmocka_unit_test(what_is_past_a_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
