#include "tensix/kernels/hub.h"

#include <stddef.h>

#include "tensix/kernels/job.h"

static const struct mode_layout *mode;
static uint32_t ended; /* phases of this step */

/* To the same place in every other core. NoC 1 runs from the last corner to the first. */
static void broadcast(uint32_t address, uint32_t bytes)
{
    noc_multicast(address, (struct rectangle){NOC_CORES, core->grid_last, core->grid_first, core->grid_cores - 1},
                  address, bytes);
}

/* The bottom expanders multicast on the hub's NoC, so they are told when its own multicast is over. */
static void release_phase(void)
{
    const struct crew *crew = &core->crews[WIDE];
    broadcast((uintptr_t)&mailbox->released, sizeof mailbox->released);
    if (mode != &core->modes[WIDE])
        return;
    WAIT_UNTIL(noc_writes_landed());
    for (uint32_t member = 0; member < crew->members; member++) {
        struct remote to = {crew->routes[(WIDE_TEAMS + NOC_CORES) * crew->members + member],
                            (uintptr_t)&mailbox->cleared};
        noc_write((uintptr_t)&mailbox->released, to, sizeof mailbox->released);
    }
}

static enum refusal fetch_record(uint32_t bytes)
{
    REQUIRE(bytes <= core->record.bytes, REFUSED_WINDOW);
    uint32_t done = 0;
    do
        noc_read_host(HOST_RECORD + done, core->record.address + done, MIN(bytes - done, NOC_MAX_BYTES));
    while ((done += NOC_MAX_BYTES) < bytes);
    WAIT_UNTIL(noc_reads_landed(TAG_DIRECT));
    fence();
    return step_record_check(core, step_record(), bytes);
}

/* A refused record becomes one without rows, which every descriptor skips. */
static uint32_t empty_record(void)
{
    struct step_record *record = (struct step_record *)core->record.address;
    record->mode = NARROW;
    record->restarts = true;
    record->n_rows = record->n_picked = 0;
    settle(&record->n_rows);
    return sizeof *record;
}

void hub_open_step(void)
{
    if (core->self != HUB_CORE)
        return;
    WAIT_UNTIL(mailbox->doorbell & DOORBELL_RUNG);
    uint32_t bytes = mailbox->doorbell & ~DOORBELL_RUNG;
    mailbox->doorbell = 0;
    job.index = RECORD_INDEX;
    enum refusal refusal = fetch_record(bytes);
    if (refusal != ACCEPTED) {
        refuse(refusal);
        bytes = empty_record();
    }
    for (uint32_t done = 0; done < bytes; done += NOC_MAX_BYTES) {
        broadcast(core->record.address + done, MIN(bytes - done, NOC_MAX_BYTES));
        WAIT_UNTIL(noc_writes_landed());
    }
    mode = &core->modes[step_record()->mode];
    ended = 0;
    hub_end_phases_before(1);
}

/* One counter serves every phase: a core arrives only in a phase that it has waited for. */
void hub_end_phases_before(uint32_t phase)
{
    static uint32_t arrivals_due;
    while (core->self == HUB_CORE && ended < phase) {
        arrivals_due += ((const uint8_t *)mode->arrivals)[ended++];
        WAIT_UNTIL(noc_writes_landed());
        WAIT_UNTIL(mailbox->arrivals == arrivals_due);
        mailbox->released++;
        settle(&mailbox->released);
        if (ended < mode->n_phases)
            release_phase();
        else
            noc_write_host((uintptr_t)&mailbox->released, offsetof(struct host_mailbox, released),
                           sizeof mailbox->released);
    }
}
