/* The reader walks the queue: it checks each descriptor, waits for its phase, posts it, and fetches its inputs. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/prefetch.h"
#include "tensix/protocol/ops.h"

static op_part *const parts[DESCRIPTOR_OP_COUNT] = {
    [DO_BEGIN] = begin_read,   [DO_EMBED] = embed_read,   [DO_NORM] = norm_read,
    [DO_MATMUL] = matmul_read, [DO_ROPE] = rope_read,     [DO_ELEMENTWISE] = elementwise_read,
    [DO_APPEND] = append_read, [DO_ATTEND] = attend_read, [DO_MERGE] = merge_read,
};

static uint32_t phases_before_step;

static void await_phase(uint32_t phase)
{
    WAIT_UNTIL(has_reached(mailbox->released, phases_before_step + phase));
}

static void serve(uint32_t index)
{
    const struct descriptor *descriptor = queued(index);
    enum refusal refusal = descriptor_check(core, step_record(), descriptor);
    struct job next = {0};
    if (refusal == ACCEPTED && !is_barrier(descriptor))
        next = step_job(step_record(), descriptor);
    next.index = index;

    await_phase(descriptor->phase);
    job_post(next);
    if (refusal != ACCEPTED)
        refuse(refusal);
    if ((job.strips > 0 || is_barrier(descriptor)) && parts[descriptor->op])
        parts[descriptor->op](descriptor);
    gather_end();
}

static void serve_step(void)
{
    bool has_record = false;
    for (uint32_t index = 0; index < core->n_descriptors; index++) {
        if (!has_record && queued(index)->phase > 0) {
            await_phase(1);
            has_record = true;
            prefetch_start();
        }
        serve(index);
        /* The next step's record may arrive as soon as this core is done, so nothing may still depend on this one. */
        if (index + 1 == core->n_descriptors)
            WAIT_UNTIL(prefetch_finished());
        job_finish();
    }
    phases_before_step += core->n_phases;
}

void kernel_main(void)
{
    noc_start();
    job_finish();
    for (;;)
        serve_step();
}
