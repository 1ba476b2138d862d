/* The fetcher goes ahead of the other processors, as far as L1 allows: through every barrier, and on into the next
 * step. It checks each descriptor, and streams its weights. */
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/ring.h"
#include "tensix/protocol/ops.h"

enum { LOW_WATER_BYTES = 64 << 10 };

static uint32_t restarts;
static bool is_first_step; /* since the restart */
static bool streams;       /* some weights are not kept */

static bool must_restart(void)
{
    return mailbox->restarts_asked != restarts;
}

static struct {
    enum ring_id ring;
    uint32_t passed;
} flights[WEIGHT_TAGS];
static uint32_t issued, landed; /* items, ever */

static void land_all_but(uint32_t items)
{
    for (; issued - landed > items; landed++) {
        while (!noc_reads_landed(TAG_WEIGHTS + landed % WEIGHT_TAGS))
            continue;
        mailbox->rings[flights[landed % WEIGHT_TAGS].ring].pushed = flights[landed % WEIGHT_TAGS].passed;
    }
}

/* One item in flight keeps DRAM busy, and its queues short for the cache's reads. A core that is running out has more,
 * and so takes the bank from those that are only filling their rings. */
static uint32_t items_allowed(void)
{
    uint32_t in_hand = ring_ends[RING_WEIGHTS].place.passed - mailbox->rings[RING_WEIGHTS].popped;
    return in_hand < LOW_WATER_BYTES ? WEIGHT_TAGS : 1;
}

void fetch(enum ring_id ring, struct stripes stripes, uint32_t stripe, uint32_t stripe_bytes, uint32_t offset,
           uint32_t bytes)
{
    streams |= ring == RING_WEIGHTS;
    if (ring == RING_KEPT && !is_first_step)
        return;
    struct remote from = moved_by(in_bank(stripe_place(stripes, stripe, stripe_bytes, core->n_banks)), offset);
    uint32_t to = ring_advance(ring, bytes);
    land_all_but(ring_has_room(ring) ? items_allowed() - 1 : 0);
    WAIT_UNTIL(ring_has_room(ring) || must_restart());
    if (must_restart())
        return;
    noc_read_long(from, to, bytes, TAG_WEIGHTS + issued % WEIGHT_TAGS);
    flights[issued % WEIGHT_TAGS].ring = ring;
    flights[issued++ % WEIGHT_TAGS].passed = ring_ends[ring].place.passed;
}

static uint32_t routes_passed; /* since the restart */

static void pass_route(const struct descriptor *descriptor)
{
    (void)descriptor;
    routes_passed++;
}

void await_count(const volatile uint32_t *counter, uint32_t count)
{
    fence();
    if (!has_reached(*counter, count))
        land_all_but(0);
    WAIT_UNTIL(has_reached(*counter, count) || must_restart());
}

bool await_route(void)
{
    streams = true;
    await_count(&mailbox->routes_done, routes_passed);
    fence();
    return !must_restart();
}

static op_part *const parts[DESCRIPTOR_OP_COUNT] = {
    [DO_NORM] = norm_fetch,
    [DO_MATMUL] = matmul_fetch,
    [DO_EXPAND] = expand_fetch,
    [DO_ELEMENTWISE] = elementwise_fetch,
    [DO_CONVOLVE] = convolve_fetch,
    [DO_ROUTE] = pass_route,
    [DO_TO_EXPERTS] = to_experts_fetch,
    [DO_FROM_EXPERTS] = from_experts_fetch,
};

/* One step's weights. False if there is no more to fetch: all are kept, or a descriptor is refused. */
static bool fetch_step(enum mode mode)
{
    streams = false;
    for (uint32_t index = 0; index < core->modes[mode].n_descriptors && !must_restart(); index++) {
        const struct descriptor *descriptor = queued(mode, index);
        here = scope_of(core, mode, descriptor);
        if (is_first_step && (mailbox->verdict = descriptor_check(&here, mode, descriptor)) != ACCEPTED)
            return false;
        if (is_first_step)
            mailbox->accepted = index + 1;
        if (parts[descriptor->op])
            parts[descriptor->op](descriptor);
    }
    return streams;
}

void kernel_main(void)
{
    noc_start();
    for (;;) {
        WAIT_UNTIL(must_restart());
        fence();
        enum mode mode = mailbox->mode_asked;
        rings_restart(mode);
        for (enum ring_id id = 0; id < RING_COUNT; id++)
            mailbox->rings[id].pushed = mailbox->rings[id].popped = 0;
        mailbox->accepted = mailbox->verdict = mailbox->routes_done = routes_passed = 0;
        mailbox->restarts_done = ++restarts;
        for (is_first_step = true; fetch_step(mode);)
            is_first_step = false;
        land_all_but(0);
    }
}
