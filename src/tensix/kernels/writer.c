/* The writer sends out what leaves the core, and ends each job: it reports a refusal, and arrives at the barrier. */
#include <stddef.h>

#include "tensix/kernels/job.h"
#include "tensix/kernels/noc.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/protocol/barrier.h"

static op_part *const parts[DESCRIPTOR_OP_COUNT] = {
    [DO_BEGIN] = begin_write, [DO_RELEASE] = release_write, [DO_APPEND] = append_write,
    [DO_MERGE] = merge_write, [DO_EMIT] = emit_write,
};

static void await_the_others(void)
{
    for (uint32_t processor = 0; processor < PROCESSOR_COUNT; processor++)
        if (processor != PROCESSOR_WRITER)
            job_await(processor);
}

static void report_refusal(void)
{
    if (mailbox->report.refusal == ACCEPTED || mailbox->report.index != job.index)
        return;
    settle(&mailbox->report.refusal);
    noc_write((uintptr_t)&mailbox->report, in_host(offsetof(struct host_mailbox, cores[core->self])),
              sizeof(struct refusal_report));
    noc_await_writes();
}

void kernel_main(void)
{
    noc_start();
    await_the_others();
    for (;;) {
        job_finish();
        const struct descriptor *descriptor = job_take();
        job_times()->start = cycles_now();
        if (job.strips > 0 && parts[descriptor->op])
            parts[descriptor->op](descriptor);
        await_the_others();
        noc_await_writes();
        report_refusal();
        job_times()->end = cycles_now();
        /* These two run even when refused: the whole grid waits on them. */
        if (is_barrier(descriptor))
            parts[descriptor->op](descriptor);
        if (descriptor->flags & FLAG_ARRIVES)
            noc_increment(in_core(HUB_CORE, (uintptr_t)&mailbox->arrivals));
    }
}
