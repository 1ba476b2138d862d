/* Every kernel, for the instruction set whose file includes this. */
#pragma once

#include "cpu/kernels/body/attend.h"
#include "cpu/kernels/body/inputs.h"
#include "cpu/kernels/body/limits.h"
#include "cpu/kernels/body/logits.h"
#include "cpu/kernels/body/multiply.h"
#include "cpu/kernels/body/recurrent.h"
#include "cpu/kernels/body/rows.h"

/* `multiplies_bf16` says whether `multiply` takes INPUT_BF16. */
#define KERNEL_TABLE(name, multiplies_bf16, multiply)                                                               \
    {                                                                                                               \
        name, multiplies_bf16, multiply, {[INPUT_BLOCKS] = quantise, [INPUT_BF16] = round_to_bf16}, store_position, \
            attend, rope, rms_norm, add, swiglu, gate, scale_row, add_scaled, convolve, delta_rule, largest_logit,  \
            weigh_logits, read_memory, spin                                                                         \
    }
