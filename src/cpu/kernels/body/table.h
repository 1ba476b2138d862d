/* Every kernel, for the instruction set whose file includes this. */
#pragma once

#include "cpu/kernels/body/attend.h"
#include "cpu/kernels/body/inputs.h"
#include "cpu/kernels/body/limits.h"
#include "cpu/kernels/body/logits.h"
#include "cpu/kernels/body/multiply.h"
#include "cpu/kernels/body/recurrent.h"
#include "cpu/kernels/body/rows.h"

/* After `multiply` come the entries of `prepare`. */
#define KERNEL_TABLE(name, multiply, ...)                                                                    \
    {                                                                                                        \
        name, multiply, {__VA_ARGS__}, store_position, attend, rope, rms_norm, add, swiglu, gate, scale_row, \
            add_scaled, convolve, delta_rule, largest_logit, weigh_logits, read_memory, spin                 \
    }
#define TAKES_BLOCKS [INPUT_BLOCKS] = quantise
#define TAKES_PAIRS [INPUT_PAIRS] = quantise_for_pairs
#define TAKES_BF16 [INPUT_BF16] = round_to_bf16
