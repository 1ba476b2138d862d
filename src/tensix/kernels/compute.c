/* Compute is one program, built three times: for the unpack, math and pack processors. All three walk through the
 * same calls, and each issues only the instructions of its own units. */
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"

static op_part *const parts[DESCRIPTOR_OP_COUNT] = {
    [DO_SQUARES] = squares_compute,
    [DO_NORM] = norm_compute,
    [DO_MATMUL] = matmul_compute,
    [DO_BLOCKED_MATMUL] = blocked_compute,
    [DO_EXPAND] = expand_compute,
    [DO_ELEMENTWISE] = elementwise_compute,
    [DO_ROPE] = rope_compute,
    [DO_APPEND] = append_compute,
    [DO_ATTEND] = attend_compute,
    [DO_MERGE] = merge_compute,
    [DO_CONVOLVE] = convolve_compute,
    [DO_DELTA_RULE] = delta_rule_compute,
    [DO_TO_EXPERTS] = to_experts_compute,
    [DO_FROM_EXPERTS] = from_experts_compute,
};

static void start_step(void)
{
    if (job.restarts)
        rings_restart(job.mode);
    ring_ends[RING_KEPT].place = (struct ring_place){0};
}

void kernel_main(void)
{
    units_start();
    for (;;) {
        drain();
        job_finish();
        const struct descriptor *descriptor = job_take();
        if (job.index == 0)
            start_step();
        if (job.strips > 0 && parts[descriptor->op])
            parts[descriptor->op](descriptor);
        log_waits();
    }
}
