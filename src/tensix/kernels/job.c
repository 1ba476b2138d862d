#include "tensix/kernels/job.h"

struct job job;
static uint32_t finished; /* by this processor */

void job_post(struct job next)
{
    WAIT_UNTIL(mailbox->jobs_done[PROCESSOR_WRITER] == finished);
    if (next.index == 0)
        mailbox->report.refusal = ACCEPTED;
    job = next;
    mailbox->job = next;
    mailbox->jobs_posted = finished + 1;
}

const struct descriptor *job_take(void)
{
    WAIT_UNTIL(mailbox->jobs_posted == finished + 1);
    job = mailbox->job;
    return queued(job.index);
}

void job_await(uint32_t processor)
{
    WAIT_UNTIL(mailbox->jobs_done[processor] == finished + 1);
}

void job_finish(void)
{
    fence();
    mailbox->jobs_done[PROCESSOR] = ++finished;
}

void refuse(enum refusal refusal)
{
    fence();
    if (mailbox->report.refusal != ACCEPTED)
        return;
    mailbox->report.index = job.index;
    mailbox->report.refusal = refusal;
}
