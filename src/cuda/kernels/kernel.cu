/* The one kernel. The host launches it cooperatively, a block for each multiprocessor, so none waits for an absent one. */
#define GPU_HEADER "cuda/kernels/gpu.h"
#include "cuda/kernels/walk.h"

extern "C" __global__ void __launch_bounds__(THREADS, 1) run_pass(struct pass pass)
{
    walk(&pass);
}
