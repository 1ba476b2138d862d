/* Compute is one program, built three times: for the unpack, math and pack processors. All three walk through the
 * same calls, and each issues only the instructions of its own units. */
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/ring.h"
#include "tensix/kernels/units/matrix.h"
#include "tensix/kernels/units/pack.h"
#include "tensix/kernels/units/unpack.h"
#include "tensix/kernels/units/vector.h"

static op_part *const parts[DESCRIPTOR_OP_COUNT] = {
    [DO_NORM] = norm_compute,   [DO_MATMUL] = matmul_compute, [DO_ELEMENTWISE] = elementwise_compute,
    [DO_ROPE] = rope_compute,   [DO_APPEND] = append_compute, [DO_ATTEND] = attend_compute,
    [DO_MERGE] = merge_compute,
};

/* A card keeps what the last program left. So whatever the helpers rely on is either set here and never changed, or
 * set by the helper that needs it. */
static void start_units(void)
{
    thread_start();
    dst_start();
    unpack_start();
    matrix_start();
    vector_start();
    pack_start();
}

void kernel_main(void)
{
    start_units();
    for (;;) {
        drain();
        job_finish();
        const struct descriptor *descriptor = job_take();
        if (job.strips > 0 && parts[descriptor->op])
            parts[descriptor->op](descriptor);
        if (ON_UNPACK)
            ring_log_waits();
    }
}
