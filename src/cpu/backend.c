/* The CPU back end's table: a pool of threads, and a program for them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/machine.h"
#include "cpu/cpu.h"
#include "cpu/program.h"

/* Enough to hide the reading of weights. Only a mixture gains from more, since each expert gets few of the rows. */
enum { DENSE_ROWS = 128, MAX_ROWS = 512 };

struct cpu_device {
    struct device device;
    struct pool *pool;
    struct program program;
};

static void cpu_close(struct device *device)
{
    struct cpu_device *cpu = (struct cpu_device *)device;
    if (!cpu)
        return;
    pool_destroy(cpu->pool);
    program_destroy(&cpu->program);
    free(cpu);
}

static ingot_status cpu_open(const struct device_options *options, struct device **device, ingot_error *err)
{
    *device = NULL;
    const struct kernels *kernels = kernels_for(options->variant);
    if (!kernels)
        return FAIL(err, INGOT_UNSUPPORTED, "this processor lacks the instructions for cpu:%s", options->variant);
    struct pool *pool;
    TRY(pool_create(options->threads, &pool, err));
    struct cpu_device *cpu = malloc(sizeof *cpu);
    if (!cpu) {
        pool_destroy(pool);
        return FAIL_NO_MEMORY(err);
    }
    struct device_info info = {.max_rows = MAX_ROWS,
                               .exact_rows = MAX_ROWS,
                               .free_rows = 2,
                               .memory_bytes = machine_free_memory(),
                               .is_host = true};
    uint32_t threads = pool_threads(pool);
    snprintf(info.description, sizeof info.description, "%u thread%s, %s", threads, threads == 1 ? "" : "s",
             kernels->name);
    *cpu = (struct cpu_device){{&cpu_backend, info}, pool, {.kernels = kernels}};
    *device = &cpu->device;
    return INGOT_OK;
}

static ingot_status cpu_load(struct device *device, const struct plan *plan, const struct capacity *capacity,
                             ingot_error *err)
{
    struct cpu_device *cpu = (struct cpu_device *)device;
    if (!plan_has_experts(plan))
        device->info.max_rows = DENSE_ROWS;
    return program_load(&cpu->program, cpu->pool, plan, capacity, err);
}

static ingot_status cpu_step(struct device *device, const struct step *step, ingot_error *err)
{
    (void)err;
    struct cpu_device *cpu = (struct cpu_device *)device;
    program_step(&cpu->program, cpu->pool, step);
    return INGOT_OK;
}

static ingot_status cpu_profile(struct device *device, const struct step *step, span_handler *handle, void *context,
                                ingot_error *err)
{
    struct cpu_device *cpu = (struct cpu_device *)device;
    return program_profile(&cpu->program, cpu->pool, step, handle, context, err);
}

static ingot_status cpu_write_block(struct device *device, uint32_t cache, uint32_t block, const float *keys,
                                    const float *values, ingot_error *err)
{
    (void)err;
    const struct program *program = &((struct cpu_device *)device)->program;
    const struct kv_cache *kv = &program->caches[cache];
    size_t at = 0;
    for (uint32_t slot = 0; slot < BLOCK_POSITIONS; slot++)
        for (uint32_t head = 0; head < kv->shape.kv_heads; head++, at += kv->shape.head_size)
            program->kernels->store_position(kv_cache_block(kv, block, head), slot, keys + at, values + at);
    return INGOT_OK;
}

static ingot_status cpu_bandwidth(struct device *device, double *bytes_per_second, ingot_error *err)
{
    return cpu_measure_bandwidth(pool_threads(((struct cpu_device *)device)->pool), bytes_per_second, err);
}

const struct backend cpu_backend = {
    "cpu",
    cpu_open,
    cpu_load,
    cpu_step,
    cpu_write_block,
    cpu_close,
    .profile = cpu_profile,
    .measure_bandwidth = cpu_bandwidth,
};
