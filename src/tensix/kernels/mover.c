/* The mover walks the queue. It waits for each descriptor's phase and posts it; it then gathers the job's
 * inputs, sends out what leaves the core, and arrives at the barrier. */
#include <stddef.h>

#include "tensix/kernels/column.h"
#include "tensix/kernels/feed.h"
#include "tensix/kernels/hub.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/ring.h"

static op_part *const parts[DESCRIPTOR_OP_COUNT] = {
    [DO_EMBED] = embed_move,
    [DO_PICK] = pick_move,
    [DO_NORM] = norm_move,
    [DO_MATMUL] = matmul_move,
    [DO_BLOCKED_MATMUL] = blocked_move,
    [DO_EXPAND] = expand_move,
    [DO_ROPE] = rope_move,
    [DO_ELEMENTWISE] = elementwise_move,
    [DO_APPEND] = append_move,
    [DO_ATTEND] = attend_move,
    [DO_MERGE] = merge_move,
    [DO_CONVOLVE] = convolve_move,
    [DO_DELTA_RULE] = delta_rule_move,
    [DO_ROUTE] = route_move,
    [DO_TO_EXPERTS] = to_experts_move,
    [DO_FROM_EXPERTS] = from_experts_move,
    [DO_EMIT] = emit_move,
};

enum {
    STARTS_EARLY = 1 << DO_NORM | 1 << DO_MATMUL | 1 << DO_BLOCKED_MATMUL | 1 << DO_EXPAND | 1 << DO_ATTEND |
                   1 << DO_MERGE | 1 << DO_DELTA_RULE | 1 << DO_ROUTE | 1 << DO_TO_EXPERTS | 1 << DO_FROM_EXPERTS
};

static uint32_t phases_before_step;
static uint32_t awaited_phase; /* the job's, or 0 once it has come */

static void await_phase(uint32_t phase)
{
    hub_end_phases_before(phase);
    WAIT_UNTIL(has_reached(mailbox->released, phases_before_step + phase));
}

void await_turn(void)
{
    if (awaited_phase == 0)
        return;
    await_phase(awaited_phase);
    awaited_phase = 0;
    job_times()->start = cycles_now();
}

void await_step(void)
{
    if (core->self == HUB_CORE)
        await_turn(); /* it must keep the barriers going */
    await_phase(2);
}

/* No other core writes here before the step's first barrier, which every core comes to. */
static void restart(enum mode mode)
{
    mailbox->mode_asked = mode;
    mailbox->restarts_asked++;
    rings_restart(mode);
    column_restart();
    WAIT_UNTIL(mailbox->restarts_done == mailbox->restarts_asked);
}

/* The body's jobs, and the head's. */
static struct job jobs[2];

static struct job job_for(const struct step_record *record, enum mode crew, uint32_t rows)
{
    uint32_t strips = team_strips(&core->crews[crew], rows);
    return (struct job){0, record->mode, record->restarts, strips, MIN(DIV_UP(rows, QUAD_ROWS), 2 * strips), rows};
}

/* The fetcher has nearly always given its verdict long before. If not, it may be waiting for the barrier. */
static void await_verdict(void)
{
    if (mailbox->accepted > job.index)
        return;
    await_turn();
    WAIT_UNTIL(mailbox->accepted > job.index || mailbox->verdict != ACCEPTED);
    fence();
    if (mailbox->accepted <= job.index)
        refuse(mailbox->verdict);
}

static void start(const struct descriptor *descriptor, uint32_t index)
{
    awaited_phase = descriptor->phase;
    job = jobs[(descriptor->flags & FLAG_HEAD) != 0];
    job.index = index;
    here = scope_of(core, job.mode, descriptor);
    if (job.strips > 0 && mailbox->report.refusal == ACCEPTED)
        await_verdict();
    bool skips = mailbox->report.refusal != ACCEPTED || (job.mode == WIDE && column_lacks_expander());
    job.strips = skips ? 0 : job.strips;
    if (job.strips == 0 || !(STARTS_EARLY >> descriptor->op & 1))
        await_turn();
    job_post();
    job_times()->posted = cycles_now();
    if (job.strips > 0 && parts[descriptor->op])
        parts[descriptor->op](descriptor);
    await_turn();
    if (skips && job.mode == WIDE && descriptor->phase > 1)
        column_abandon();
}

static void finish(bool arrives)
{
    FEED_UNTIL(job_is_computed() & noc_writes_landed());
    if (arrives && mailbox->report.refusal != ACCEPTED) {
        settle(&mailbox->report.refusal);
        noc_write_host((uintptr_t)&mailbox->report, offsetof(struct host_mailbox, cores[core->self]),
                       sizeof(struct refusal_report));
        WAIT_UNTIL(noc_writes_landed());
    }
    if (arrives)
        noc_increment((struct remote){core->hub | NOC_CORES << ROUTE_NOC_SHIFT, (uintptr_t)&mailbox->arrivals});
    job_times()->end = cycles_now();
    ring_pop(RING_RESULTS);
    job_finish();
}

/* The next step's record may arrive as soon as this core's last job is done, so nothing after that looks at it. */
static void serve_step(void)
{
    mailbox->report.refusal = ACCEPTED;
    hub_open_step();
    await_phase(1);
    fence();
    const struct step_record *record = step_record();
    const struct mode_layout *mode = &core->modes[record->mode];
    if (record->restarts)
        restart(record->mode);
    jobs[false] = job_for(record, record->mode, record->n_rows);
    jobs[true] = job_for(record, NARROW, record->n_picked);
    for (uint32_t index = 0; index < mode->n_descriptors; index++) {
        const struct descriptor *descriptor = (const struct descriptor *)mode->queue + index;
        bool arrives = descriptor->flags & FLAG_ARRIVES;
        start(descriptor, index);
        finish(arrives);
    }
    hub_end_phases_before(mode->n_phases);
    phases_before_step += mode->n_phases;
}

void kernel_main(void)
{
    noc_start();
    WAIT_UNTIL(job_is_computed());
    job_finish();
    for (;;)
        serve_step();
}
