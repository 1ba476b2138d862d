/* From fp32 to a few of the quantised types. Q8_0, Q4_0 and Q5_0 get the bytes that GGUF's own tools write. For Q4_K
 * and Q6_K those tools search for the best scales; these take them from the extremes, which serves a device's checks.
 */
#pragma once

#include "format/tensor.h"

from_float_function q8_0_from_float, q4_0_from_float, q5_0_from_float, q4_k_from_float, q6_k_from_float;

/* A constant expression. */
#define QUANTISER_OF(type)                     \
    ((type) == WEIGHT_Q8_0   ? q8_0_from_float \
     : (type) == WEIGHT_Q4_0 ? q4_0_from_float \
     : (type) == WEIGHT_Q5_0 ? q5_0_from_float \
     : (type) == WEIGHT_Q4_K ? q4_k_from_float \
     : (type) == WEIGHT_Q6_K ? q6_k_from_float \
                             : NULL)
