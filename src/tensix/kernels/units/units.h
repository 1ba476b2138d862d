/* All four units of the coprocessor. */
#pragma once

#include "tensix/kernels/units/matrix.h"
#include "tensix/kernels/units/pack.h"
#include "tensix/kernels/units/unpack.h"
#include "tensix/kernels/units/vector.h"

/* A card keeps what the last program left. So whatever the helpers rely on is either set here and never changed, or
 * set by the helper that needs it. */
static inline void units_start(void)
{
    thread_start();
    dst_start();
    unpack_start();
    matrix_start();
    vector_start();
    pack_start();
}
