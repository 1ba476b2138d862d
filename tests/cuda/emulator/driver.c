/* A libcuda.so.1 with one small GPU, which runs the kernel's source on the host. It is compiled against NVIDIA's own
 * header, which so checks the names and numbers that Ingot uses. EMULATED_GPU_MIB sets the memory. */
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define GPU_HEADER "cuda/emulator/gpu.h"
#include "cuda/kernels/walk.h"

enum { FATBIN_MAGIC = 0x55ed50, DEFAULT_SHARED_BYTES = 48 << 10, SHARED_BYTES = 99 << 10, MOST_ALLOCATIONS = 4096 };

static _Thread_local bool has_context;
static int context, shared_limit = DEFAULT_SHARED_BYTES;
static size_t used_bytes;
static struct allocation {
    uint8_t *mapping, *start;
    size_t mapped_bytes, bytes;
} allocations[MOST_ALLOCATIONS];

static size_t total_bytes(void)
{
    const char *mebibytes = getenv("EMULATED_GPU_MIB");
    return (mebibytes ? strtoull(mebibytes, NULL, 10) : 2048) << 20;
}

static CUresult in_context(bool is_valid)
{
    return !has_context ? CUDA_ERROR_INVALID_CONTEXT : is_valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static struct allocation *allocation_of(CUdeviceptr start, size_t bytes)
{
    for (struct allocation *a = allocations; has_context && a < allocations + MOST_ALLOCATIONS; a++)
        if (a->mapping && start >= (CUdeviceptr)a->start && start + bytes <= (CUdeviceptr)a->start + a->bytes)
            return a;
    return NULL;
}

CUresult cuInit(unsigned Flags)
{
    return Flags ? CUDA_ERROR_INVALID_VALUE : total_bytes() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "refused by the emulator";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    (void)snprintf(name, len, "Emulated GPU %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = 6,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = EMULATED_BLOCKS,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 1 << 20,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = SHARED_BYTES,
    };
    *pi = attributes[attrib];
    return *pi && dev == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    *pctx = (CUcontext)&context;
    return dev == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    return dev == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    has_context = ctx == (CUcontext)&context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return in_context(true);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return in_context((*(const uint32_t *)image & 0xffffff) == FATBIN_MAGIC);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    return in_context(hmod != NULL);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    *hfunc = (CUfunction)hmod;
    return in_context(strcmp(name, "run_pass") == 0);
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    shared_limit = value;
    return in_context(hfunc && attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= SHARED_BYTES);
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    *total = total_bytes();
    *free = *total - used_bytes;
    return in_context(true);
}

/* It ends at a page that faults, to within 16 bytes. */
CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    struct allocation *a = allocations;
    while (a < allocations + MOST_ALLOCATIONS && a->mapping)
        a++;
    if (bytesize > total_bytes() - used_bytes || a == allocations + MOST_ALLOCATIONS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t page = sysconf(_SC_PAGESIZE), usable = ROUND_UP(bytesize, page);
    uint8_t *mapping = mmap(NULL, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, usable, PROT_READ | PROT_WRITE) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *a = (struct allocation){mapping, mapping + usable - ROUND_UP(bytesize, 16), usable + page, bytesize};
    used_bytes += bytesize;
    *dptr = (CUdeviceptr)memset(a->start, 0xff, bytesize);
    return in_context(bytesize > 0);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    struct allocation *a = allocation_of(dptr, 1);
    if (a) {
        munmap(a->mapping, a->mapped_bytes);
        used_bytes -= a->bytes;
        a->mapping = NULL;
    }
    return in_context(a != NULL);
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    return in_context(allocation_of(dstDevice, N) && memset((void *)dstDevice, uc, N));
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return in_context(allocation_of(dstDevice, ByteCount) && memcpy((void *)dstDevice, srcHost, ByteCount));
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return in_context(allocation_of(srcDevice, ByteCount) && memcpy(dstHost, (void *)srcDevice, ByteCount));
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    return allocation_of(srcDevice, ByteCount) ? cuMemcpyHtoD(dstDevice, (void *)srcDevice, ByteCount)
                                               : in_context(false);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                   unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                                   CUstream hStream, void **kernelParams)
{
    CUresult result =
        in_context(f && !hStream && gridDimX == EMULATED_BLOCKS && blockDimX == THREADS &&
                   gridDimY * gridDimZ * blockDimY * blockDimZ == 1 && (int)sharedMemBytes <= shared_limit);
    if (result == CUDA_SUCCESS)
        run_grid(walk, kernelParams[0]);
    return result;
}
