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

static void read_block(enum ring_id ring, uint32_t to, struct extent extent)
{
    noc_read_long(in_bank(extent.place), to, extent.bytes, TAG_WEIGHTS + issued % WEIGHT_TAGS);
    flights[issued % WEIGHT_TAGS].ring = ring;
    flights[issued++ % WEIGHT_TAGS].passed = ring_ends[ring].place.passed;
}

/* ---- Experts ----
 *
 * Their weights are known only once a step has come to their route, and the whole grid then waits for them. So their
 * descriptors are set aside, and each has the banks to itself from its time until its phase ends. */

enum { MOST_ASIDE = 8 };

static struct {
    const struct descriptor *descriptor;
    uint32_t routes; /* that come before it */
} aside[MOST_ASIDE];
static uint32_t routes_passed, set_aside, served; /* since the restart */

void fetch_expert(struct extent extent, uint32_t most_in_flight)
{
    uint32_t to = ring_advance(RING_EXPERTS, extent.bytes);
    land_all_but(ring_has_room(RING_EXPERTS) ? most_in_flight - 1 : 0);
    WAIT_UNTIL(ring_has_room(RING_EXPERTS) || must_restart());
    if (!must_restart())
        read_block(RING_EXPERTS, to, extent);
}

/* The last cores to fetch for the first phase go straight on, so that the banks are busy during its barrier. */
__attribute__((noinline)) static void serve(const struct descriptor *descriptor)
{
    fence();
    uint32_t released = ((const struct roster *)here.mode->roster.address)->released;
    if (descriptor->op == DO_TO_EXPERTS) {
        released += !to_experts_stream(descriptor);
    } else {
        from_experts_stream(descriptor);
        released += 2;
    }
    land_all_but(0);
    WAIT_UNTIL(has_reached(mailbox->released, released) || must_restart());
}

ALWAYS_INLINE void serve_experts(void)
{
    while (served != set_aside && has_reached(mailbox->routes_done, aside[served % MOST_ASIDE].routes))
        serve(aside[served++ % MOST_ASIDE].descriptor);
}

#define SERVE_UNTIL(condition) WAIT_UNTIL((serve_experts(), (condition) || must_restart()))

static void pass_route(const struct descriptor *descriptor)
{
    (void)descriptor;
    routes_passed++;
}

static void pass_experts(const struct descriptor *descriptor)
{
    streams = true;
    land_all_but(0);
    SERVE_UNTIL(set_aside - served < MOST_ASIDE);
    aside[set_aside % MOST_ASIDE].descriptor = descriptor;
    aside[set_aside++ % MOST_ASIDE].routes = routes_passed;
}

/* ---- All other weights ---- */

/* One item in flight keeps DRAM busy, and its queues short for the cache's reads. A core that is running out has more,
 * and so takes the bank from those that are only filling their rings. */
static uint32_t items_allowed(void)
{
    uint32_t in_hand = ring_ends[RING_WEIGHTS].place.passed - mailbox->rings[RING_WEIGHTS].popped;
    return in_hand < LOW_WATER_BYTES ? WEIGHT_TAGS : 1;
}

void fetch(enum ring_id ring, struct extent extent)
{
    streams |= ring == RING_WEIGHTS;
    if (ring == RING_KEPT && !is_first_step)
        return;
    uint32_t to = ring_advance(ring, extent.bytes);
    land_all_but(ring_has_room(ring) ? items_allowed() - 1 : 0);
    SERVE_UNTIL(ring_has_room(ring));
    if (!must_restart())
        read_block(ring, to, extent);
}

static op_part *const parts[DESCRIPTOR_OP_COUNT] = {
    [DO_NORM] = norm_fetch,         [DO_MATMUL] = matmul_fetch,
    [DO_EXPAND] = expand_fetch,     [DO_ELEMENTWISE] = elementwise_fetch,
    [DO_CONVOLVE] = convolve_fetch, [DO_ROUTE] = pass_route,
    [DO_TO_EXPERTS] = pass_experts, [DO_FROM_EXPERTS] = pass_experts,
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
        SERVE_UNTIL(false);
        land_all_but(0);
        fence();
        enum mode mode = mailbox->mode_asked;
        rings_restart(mode);
        for (enum ring_id id = 0; id < RING_COUNT; id++)
            mailbox->rings[id].pushed = mailbox->rings[id].popped = 0;
        mailbox->accepted = mailbox->verdict = mailbox->routes_done = 0;
        routes_passed = set_aside = served = 0;
        mailbox->restarts_done = ++restarts;
        for (is_first_step = true; fetch_step(mode);)
            is_first_step = false;
        land_all_but(0);
    }
}
