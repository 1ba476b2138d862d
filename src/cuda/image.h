/* The kernel, as nvcc compiled it: machine code for sm_80 and sm_90, and PTX for later GPUs. */
#pragma once

/* NULL in a build without nvcc. */
const void *cuda_image(void);
