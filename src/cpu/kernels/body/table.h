/* Every kernel, for the instruction set whose file includes this. */
#pragma once

#include "cpu/kernels/body/attend.h"
#include "cpu/kernels/body/multiply.h"
#include "cpu/kernels/body/read.h"
#include "cpu/kernels/body/recurrent.h"
#include "cpu/kernels/body/rows.h"

#define KERNEL_TABLE(name)                                                                                          \
    {                                                                                                               \
        name, multiply, quantise, attend, rms_norm, add, swiglu, gate, scale_row, add_scaled, convolve, delta_rule, \
            read_memory                                                                                             \
    }
