/* The hub's work: starting a step, and ending each phase. */
#include "tensix/protocol/barrier.h"

#include <stddef.h>

#include "tensix/kernels/job.h"
#include "tensix/kernels/noc.h"
#include "tensix/kernels/ops/ops.h"

static uint32_t record_bytes(void)
{
    return mailbox->doorbell & ~DOORBELL_RUNG;
}

static enum refusal fetch_record(void)
{
    uint32_t bytes = record_bytes();
    REQUIRE(bytes <= core->record.bytes, REFUSED_WINDOW);
    uint32_t offset = 0;
    do {
        noc_read(in_host(HOST_RECORD + offset), core->record.address + offset, MIN(bytes - offset, NOC_MAX_BYTES),
                 TAG_DIRECT);
        offset += NOC_MAX_BYTES;
    } while (offset < bytes);
    WAIT_UNTIL(noc_reads_landed(NOC_MEMORY, TAG_DIRECT));
    return step_record_check(step_record(), bytes);
}

/* A refused record becomes one without rows, which every descriptor skips. */
void begin_read(const struct descriptor *descriptor)
{
    (void)descriptor;
    WAIT_UNTIL(mailbox->doorbell & DOORBELL_RUNG);
    enum refusal refusal = fetch_record();
    if (refusal == ACCEPTED)
        return;
    refuse(refusal);
    struct step_record *record = (struct step_record *)core->record.address;
    record->n_rows = record->logit_rows = 0;
    settle(&record->logit_rows);
}

void begin_write(const struct descriptor *descriptor)
{
    (void)descriptor;
    noc_broadcast(core->record.address, step_record()->n_rows > 0 ? record_bytes() : sizeof(struct step_record));
    mailbox->doorbell = 0;
}

/* One counter serves every phase: a core arrives only in a phase that it has waited for. */
void release_write(const struct descriptor *descriptor)
{
    static uint32_t arrivals_due;
    arrivals_due += release_decode(descriptor).arrivals;
    WAIT_UNTIL(mailbox->arrivals == arrivals_due);

    mailbox->released++;
    settle(&mailbox->released);
    if (descriptor->phase + 1U < core->n_phases) {
        noc_broadcast((uintptr_t)&mailbox->released, sizeof mailbox->released);
    } else {
        noc_write((uintptr_t)&mailbox->released, in_host(offsetof(struct host_mailbox, released)),
                  sizeof mailbox->released);
        noc_await_writes();
    }
}
