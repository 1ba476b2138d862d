/* The names, types and numbers here are those of NVIDIA's CUDA Driver API. */
#include "cuda/driver.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "cuda/image.h"
#include "cuda/protocol/stage.h"

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, NO_DEVICE = 100 };
enum { INVALID_IMAGE = 200, NO_BINARY_FOR_GPU = 209, UNSUPPORTED_PTX_VERSION = 222 };
enum {
    MULTIPROCESSOR_COUNT = 16,
    L2_CACHE_SIZE = 38,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
    SHARED_OPT_IN = 97
};
enum { MAX_DYNAMIC_SHARED_SIZE = 8 };
enum { LEAST_CAPABILITY = 8 };

/* An address on the GPU is a 64-bit integer, which is passed just as a pointer is. */
#define CALLS(X)                                                                                                       \
    X(cuInit, unsigned)                                                                                                \
    X(cuGetErrorString, int, const char **)                                                                            \
    X(cuDeviceGetCount, int *)                                                                                         \
    X(cuDeviceGet, int *, int)                                                                                         \
    X(cuDeviceGetName, char *, int, int)                                                                               \
    X(cuDeviceGetAttribute, int *, int, int)                                                                           \
    X(cuDevicePrimaryCtxRetain, void **, int)                                                                          \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                                               \
    X(cuCtxSetCurrent, void *)                                                                                         \
    X(cuCtxSynchronize, void)                                                                                          \
    X(cuModuleLoadData, void **, const void *)                                                                         \
    X(cuModuleUnload, void *)                                                                                          \
    X(cuModuleGetFunction, void **, void *, const char *)                                                              \
    X(cuFuncSetAttribute, void *, int, int)                                                                            \
    X(cuMemGetInfo_v2, size_t *, size_t *)                                                                             \
    X(cuMemAlloc_v2, void **, size_t)                                                                                  \
    X(cuMemFree_v2, void *)                                                                                            \
    X(cuMemsetD8_v2, void *, unsigned char, size_t)                                                                    \
    X(cuMemcpyHtoD_v2, void *, const void *, size_t)                                                                   \
    X(cuMemcpyDtoH_v2, void *, const void *, size_t)                                                                   \
    X(cuMemcpyDtoD_v2, void *, const void *, size_t)                                                                   \
    X(cuLaunchCooperativeKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, \
      void **)

struct gpu {
#define DECLARE(name, ...) int (*(name))(__VA_ARGS__);
    CALLS(DECLARE)
    struct gpu_info info;
    int device;
    void *context, *module, *kernel;
};

static ingot_status check(const struct gpu *gpu, int result, const char *call, ingot_error *err)
{
    if (result == SUCCESS)
        return INGOT_OK;
    const char *reason = NULL;
    gpu->cuGetErrorString(result, &reason);
    return FAIL(err, result == OUT_OF_MEMORY ? INGOT_NO_MEMORY : INGOT_DEVICE, "CUDA error %d in %s: %s", result, call,
                reason ? reason : "unknown");
}

#define CALL(name, ...) check(gpu, gpu->name(__VA_ARGS__), #name, err)

/* It is never unloaded: it starts threads of its own. */
static ingot_status load_driver(struct gpu *gpu, ingot_error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(err, INGOT_DEVICE, "no NVIDIA driver: %s", dlerror());
#define FIND(name, ...)                                  \
    if (!(*(void **)&gpu->name = dlsym(library, #name))) \
        return FAIL(err, INGOT_DEVICE, "the NVIDIA driver is too old: it has no %s", #name);
    CALLS(FIND)
    return INGOT_OK;
}

static ingot_status find_device(struct gpu *gpu, const char *number, ingot_error *err)
{
    int count = 0, result = gpu->cuInit(0);
    if (result == NO_DEVICE)
        return FAIL(err, INGOT_DEVICE, "the NVIDIA driver finds no GPU");
    TRY(check(gpu, result, "cuInit", err));
    TRY(CALL(cuDeviceGetCount, &count));
    unsigned long index = number ? strtoul(number, NULL, 10) : 0;
    if (index >= (unsigned long)count)
        return FAIL(err, INGOT_DEVICE, "there is no cuda:%s: the NVIDIA driver counts %d, from 0",
                    number ? number : "0", count);
    return CALL(cuDeviceGet, &gpu->device, (int)index);
}

static ingot_status read_attributes(struct gpu *gpu, ingot_error *err)
{
    struct gpu_info *info = &gpu->info;
    int major, minor, multiprocessors, l2_bytes, shared_bytes;
    TRY(CALL(cuDeviceGetName, info->name, sizeof info->name, gpu->device));
    TRY(CALL(cuDeviceGetAttribute, &major, CAPABILITY_MAJOR, gpu->device));
    TRY(CALL(cuDeviceGetAttribute, &minor, CAPABILITY_MINOR, gpu->device));
    TRY(CALL(cuDeviceGetAttribute, &multiprocessors, MULTIPROCESSOR_COUNT, gpu->device));
    TRY(CALL(cuDeviceGetAttribute, &l2_bytes, L2_CACHE_SIZE, gpu->device));
    TRY(CALL(cuDeviceGetAttribute, &shared_bytes, SHARED_OPT_IN, gpu->device));
    if (major < LEAST_CAPABILITY || shared_bytes < LEAST_SHARED_BYTES)
        return FAIL(err, INGOT_UNSUPPORTED, "%s has compute capability %d.%d, and Ingot needs %d.0 or more", info->name,
                    major, minor, LEAST_CAPABILITY);
    info->multiprocessors = multiprocessors;
    info->l2_bytes = l2_bytes;
    info->shared_bytes = MIN(shared_bytes, MOST_SHARED_BYTES);
    return INGOT_OK;
}

static ingot_status load_kernel(struct gpu *gpu, ingot_error *err)
{
    int result = gpu->cuModuleLoadData(&gpu->module, cuda_image());
    if (result == INVALID_IMAGE || result == NO_BINARY_FOR_GPU || result == UNSUPPORTED_PTX_VERSION)
        return FAIL(err, INGOT_DEVICE,
                    "the NVIDIA driver cannot load Ingot's kernel (CUDA error %d): update the driver, "
                    "or build with an nvcc no newer than it",
                    result);
    return check(gpu, result, "cuModuleLoadData", err);
}

static ingot_status start(struct gpu *gpu, const char *number, ingot_error *err)
{
    if (!cuda_image())
        return FAIL(err, INGOT_UNSUPPORTED, "device 'cuda' is not in this build, which was made without nvcc");
    TRY(load_driver(gpu, err));
    TRY(find_device(gpu, number, err));
    TRY(read_attributes(gpu, err));
    TRY(CALL(cuDevicePrimaryCtxRetain, &gpu->context, gpu->device));
    TRY(gpu_enter(gpu, err));
    TRY(load_kernel(gpu, err));
    TRY(CALL(cuModuleGetFunction, &gpu->kernel, gpu->module, "run_pass"));
    TRY(CALL(cuFuncSetAttribute, gpu->kernel, MAX_DYNAMIC_SHARED_SIZE, (int)gpu->info.shared_bytes));
    size_t total_bytes;
    return CALL(cuMemGetInfo_v2, &gpu->info.free_bytes, &total_bytes);
}

ingot_status gpu_open(const char *number, struct gpu **gpu, ingot_error *err)
{
    if (!(*gpu = calloc(1, sizeof **gpu)))
        return FAIL_NO_MEMORY(err);
    ingot_status status = start(*gpu, number, err);
    if (status != INGOT_OK) {
        gpu_close(*gpu);
        *gpu = NULL;
    }
    return status;
}

void gpu_close(struct gpu *gpu)
{
    if (gpu && gpu->module)
        gpu->cuModuleUnload(gpu->module);
    if (gpu && gpu->context)
        gpu->cuDevicePrimaryCtxRelease_v2(gpu->device);
    free(gpu);
}

const struct gpu_info *gpu_describe(const struct gpu *gpu)
{
    return &gpu->info;
}

ingot_status gpu_enter(const struct gpu *gpu, ingot_error *err)
{
    return CALL(cuCtxSetCurrent, gpu->context);
}

ingot_status gpu_allocate(const struct gpu *gpu, size_t bytes, void **memory, ingot_error *err)
{
    *memory = NULL;
    TRY(CALL(cuMemAlloc_v2, memory, MAX(bytes, 1)));
    return gpu_clear(gpu, *memory, bytes, err);
}

void gpu_free(const struct gpu *gpu, void *memory)
{
    if (memory)
        gpu->cuMemFree_v2(memory);
}

ingot_status gpu_clear(const struct gpu *gpu, void *memory, size_t bytes, ingot_error *err)
{
    return CALL(cuMemsetD8_v2, memory, 0, bytes);
}

ingot_status gpu_write(const struct gpu *gpu, void *to, const void *from, size_t bytes, ingot_error *err)
{
    return CALL(cuMemcpyHtoD_v2, to, from, bytes);
}

ingot_status gpu_read(const struct gpu *gpu, void *to, const void *from, size_t bytes, ingot_error *err)
{
    return CALL(cuMemcpyDtoH_v2, to, from, bytes);
}

ingot_status gpu_launch(const struct gpu *gpu, struct pass *pass, ingot_error *err)
{
    void *arguments[] = {pass};
    pass->shared_bytes = gpu->info.shared_bytes;
    return CALL(cuLaunchCooperativeKernel, gpu->kernel, gpu->info.multiprocessors, 1, 1, THREADS, 1, 1,
                pass->shared_bytes, NULL, arguments);
}

ingot_status gpu_wait(const struct gpu *gpu, ingot_error *err)
{
    return check(gpu, gpu->cuCtxSynchronize(), "the kernel", err);
}

static ingot_status time_copies(const struct gpu *gpu, uint8_t *memory, size_t bytes, double *bytes_per_second,
                                ingot_error *err)
{
    enum { ROUNDS = 4, COPIES = 8 };
    *bytes_per_second = 0;
    for (int round = 0; round < ROUNDS; round++) { /* the best, since an idle GPU's clocks start low */
        TRY(gpu_wait(gpu, err));
        double start = clock_seconds();
        for (int copy = 0; copy < COPIES; copy++)
            TRY(CALL(cuMemcpyDtoD_v2, memory + bytes, memory, bytes));
        TRY(gpu_wait(gpu, err));
        *bytes_per_second = fmax(*bytes_per_second, 2.0 * COPIES * (double)bytes / (clock_seconds() - start));
    }
    return INGOT_OK;
}

ingot_status gpu_measure_bandwidth(const struct gpu *gpu, double *bytes_per_second, ingot_error *err)
{
    size_t free_bytes, total_bytes;
    TRY(CALL(cuMemGetInfo_v2, &free_bytes, &total_bytes));
    size_t bytes = MIN(20 * (size_t)gpu->info.l2_bytes, free_bytes / 3) / 256 * 256;
    void *memory;
    ingot_status status = gpu_allocate(gpu, 2 * bytes, &memory, err);
    if (status == INGOT_OK)
        status = time_copies(gpu, memory, bytes, bytes_per_second, err);
    gpu_free(gpu, memory);
    return status;
}
