#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "cuda/cuda.h"
#include "cuda/passes.h"

/* A wide matmul has tasks for every multiprocessor of a large GPU only with this many rows for each. */
enum { ROWS_PER_MULTIPROCESSOR = 16, LEAST_ROWS = 512, MOST_ROWS = 2048 };

struct cuda_device {
    struct device device;
    struct gpu *gpu;
    uint32_t threads;
    struct storage storage;
    struct program program;
    struct passes passes;
};

static struct cuda_device *cuda_of(struct device *device)
{
    return (struct cuda_device *)device;
}

static ingot_status cuda_open(const struct device_options *options, struct device **device, ingot_error *err)
{
    struct gpu *gpu;
    TRY(gpu_open(options->variant, &gpu, err));
    struct cuda_device *cuda = calloc(1, sizeof *cuda);
    if (!cuda) {
        gpu_close(gpu);
        return FAIL_NO_MEMORY(err);
    }
    const struct gpu_info *info = gpu_describe(gpu);
    *cuda = (struct cuda_device){.device.backend = &cuda_backend, .gpu = gpu, .threads = options->threads};
    cuda->device.info = (struct device_info){
        .max_rows = MIN(ROUND_UP(info->multiprocessors * ROWS_PER_MULTIPROCESSOR, LEAST_ROWS), MOST_ROWS),
        .exact_rows = EXACT_ROWS,
        .free_rows = COMPANY,
        .max_top_k = MOST_TOP_K,
        .memory_bytes = info->free_bytes,
    };
    (void)snprintf(cuda->device.info.description, sizeof cuda->device.info.description, "%s, %u multiprocessors",
                   info->name, info->multiprocessors);
    *device = &cuda->device;
    return INGOT_OK;
}

static ingot_status cuda_load(struct device *device, const struct plan *plan, const struct capacity *capacity,
                              ingot_error *err)
{
    struct cuda_device *cuda = cuda_of(device);
    const struct schedule *schedule = &cuda->program.schedule;
    TRY(program_check(plan, err));
    TRY(gpu_enter(cuda->gpu, err));
    TRY(storage_create(&cuda->storage, cuda->gpu, plan, capacity, err));
    TRY(program_write(&cuda->program, &cuda->storage, err));
    TRY(passes_reserve(&cuda->passes, &cuda->storage, &cuda->program, capacity, err));
    TRY(gpu_write(cuda->gpu, cuda->passes.phases, schedule->phases, schedule->n_phases * sizeof(struct phase), err));
    return weights_upload(&cuda->storage.weights, plan, cuda->gpu, cuda->threads, err);
}

static ingot_status cuda_profile(struct device *device, const struct step *step, span_handler *handle, void *context,
                                 ingot_error *err)
{
    TRY(gpu_enter(cuda_of(device)->gpu, err));
    return passes_run(&cuda_of(device)->passes, step, handle, context, err);
}

static ingot_status cuda_step(struct device *device, const struct step *step, ingot_error *err)
{
    return cuda_profile(device, step, NULL, NULL, err);
}

static ingot_status cuda_write_block(struct device *device, uint32_t cache, uint32_t block, const float *keys,
                                     const float *values, ingot_error *err)
{
    TRY(gpu_enter(cuda_of(device)->gpu, err));
    return storage_write_block(&cuda_of(device)->storage, cache, block, keys, values, err);
}

static void cuda_close(struct device *device)
{
    struct cuda_device *cuda = cuda_of(device);
    if (!cuda)
        return;
    gpu_enter(cuda->gpu, NULL);
    program_free(&cuda->program);
    storage_destroy(&cuda->storage);
    gpu_close(cuda->gpu);
    free(cuda);
}

static void cuda_estimate(const struct device *device, const struct plan *plan, struct footprint *footprint)
{
    struct capacity capacity = {.rows = device->info.max_rows, .sequences = NARROW_ROWS};
    size_t fixed_bytes = storage_bytes(plan, &capacity);
    capacity.blocks = 1;
    size_t with_a_block = storage_bytes(plan, &capacity);
    if (fixed_bytes > 0 && with_a_block > 0)
        *footprint = (struct footprint){fixed_bytes, (with_a_block - fixed_bytes) / BLOCK_POSITIONS};
}

static ingot_status cuda_measure_bandwidth(struct device *device, double *bytes_per_second, ingot_error *err)
{
    TRY(gpu_enter(cuda_of(device)->gpu, err));
    return gpu_measure_bandwidth(cuda_of(device)->gpu, bytes_per_second, err);
}

const struct backend cuda_backend = {
    "cuda",
    cuda_open,
    cuda_load,
    cuda_step,
    cuda_write_block,
    cuda_close,
    .estimate = cuda_estimate,
    .profile = cuda_profile,
    .measure_bandwidth = cuda_measure_bandwidth,
};
