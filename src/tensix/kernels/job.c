#include "tensix/kernels/job.h"

struct job job;
struct scope here;
static uint32_t finished; /* by this processor */

void job_post(void)
{
    mailbox->job = job;
    mailbox->jobs_posted = finished + 1;
}

bool job_is_computed(void)
{
    return (mailbox->jobs_done[PROCESSOR_UNPACK] == finished + 1) &
           (mailbox->jobs_done[PROCESSOR_MATH] == finished + 1) & (mailbox->jobs_done[PROCESSOR_PACK] == finished + 1);
}

const struct descriptor *job_take(void)
{
    WAIT_UNTIL(mailbox->jobs_posted == finished + 1);
    fence();
    job = mailbox->job;
    const struct descriptor *descriptor = queued(job.mode, job.index);
    here = scope_of(core, job.mode, descriptor);
    return descriptor;
}

void job_finish(void)
{
    mailbox->jobs_done[PROCESSOR] = ++finished;
}

void refuse(enum refusal refusal)
{
    if (PROCESSOR != PROCESSOR_MOVER || mailbox->report.refusal != ACCEPTED)
        return;
    mailbox->report.index = job.index;
    mailbox->report.refusal = refusal;
}
