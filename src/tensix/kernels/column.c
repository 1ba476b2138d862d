#include "tensix/kernels/column.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/ring.h"

static const struct crew *const crew = &core->crews[WIDE];

static uint32_t route_to(uint32_t team)
{
    return crew->routes[team * crew->members + crew->member];
}

void column_restart(void)
{
    for (volatile struct column_news *news = mailbox->news; news < mailbox->news + CORE_ROWS; news++)
        news->popped[0] = news->popped[1] = news->has_abandoned = 0;
}

static void send_news(uint32_t first_team, bool has_abandoned)
{
    volatile struct column_news *own = &mailbox->news[crew->team];
    FEED_UNTIL(noc_writes_landed());
    for (uint32_t expander = 0; expander < EXPANDERS; expander++)
        own->popped[expander] = mailbox->rings[RING_EXPANDED + expander].popped;
    own->has_abandoned = has_abandoned;
    settle(&own->has_abandoned);
    for (uint32_t team = first_team; team < CORE_ROWS; team++)
        if (team != crew->team)
            noc_write((uintptr_t)own, (struct remote){route_to(team), (uintptr_t)own}, sizeof *own);
}

void column_report_pops(void)
{
    send_news(WIDE_TEAMS, false);
}

/* ---- Expanders ---- */

static enum noc own_noc(void)
{
    return crew->team - WIDE_TEAMS;
}

/* Over the other NoC, so that the next multicast need not wait for these writes. */
static void push_to_teams(uint32_t passed)
{
    volatile uint32_t *pushed = &mailbox->rings[RING_EXPANDED + own_noc()].pushed;
    enum noc other = !own_noc();
    WAIT_UNTIL(noc_writes_landed_on(other));
    if (*pushed == passed)
        return;
    *pushed = passed;
    settle(pushed);
    for (uint32_t team = 0; team < WIDE_TEAMS; team++) {
        struct remote to = {route_coordinate(route_to(team)) | other << ROUTE_NOC_SHIFT, (uintptr_t)pushed};
        noc_write((uintptr_t)pushed, to, sizeof *pushed);
    }
}

static bool teams_have_room(const struct ring_end *end)
{
    bool all = true;
    UNROLLED_FOR (uint32_t team = 0; team < WIDE_TEAMS; team++) {
        const volatile struct column_news *news = &mailbox->news[team];
        all &= (end->place.passed - news->popped[own_noc()] <= end->ring.bytes) | news->has_abandoned;
    }
    return all;
}

void column_send(uint32_t from, uint32_t bytes, uint32_t block_bytes)
{
    enum noc noc = own_noc();
    const struct ring_end *end = &ring_ends[RING_EXPANDED + noc];
    uint32_t sent = end->place.passed;
    uint32_t to = ring_advance(RING_EXPANDED + noc, block_bytes);
    uint32_t top = route_coordinate(route_to(0)), bottom = route_coordinate(route_to(WIDE_TEAMS - 1));
    fence();
    bool has_room = teams_have_room(end);
    WAIT_UNTIL(noc_writes_landed_on(noc));
    if (!has_room) {
        push_to_teams(sent);
        WAIT_UNTIL(teams_have_room(end));
    }
    if (noc == NOC_CORES)
        WAIT_UNTIL(mailbox->cleared == mailbox->released);
    noc_multicast(from,
                  (struct rectangle){noc, noc == NOC_CORES ? bottom : top, noc == NOC_CORES ? top : bottom, WIDE_TEAMS},
                  to, bytes);
    push_to_teams(sent);
}

void column_flush(void)
{
    WAIT_UNTIL(noc_writes_landed_on(own_noc()));
    push_to_teams(ring_ends[RING_EXPANDED + own_noc()].place.passed);
}

/* ---- Giving up ---- */

/* Teams that are already in a matmul are given more than any can take, and they start no other. */
void column_abandon(void)
{
    send_news(0, true);
    if (is_expander(crew))
        push_to_teams(ring_ends[RING_EXPANDED + own_noc()].place.passed + INT32_MAX / 2);
}

bool column_lacks_expander(void)
{
    return mailbox->news[WIDE_TEAMS].has_abandoned | mailbox->news[WIDE_TEAMS + 1].has_abandoned;
}
