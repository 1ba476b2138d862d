/* Data on the links (WormholeB0/NoC/RoutingPaths). A packet takes each link of its route for as many cycles as it has
 * flits, first come, first served; its head goes on while its tail is still behind. While it waits for a link it holds
 * up its sender. */
#include "sim/chip.h"

struct router *router_at(struct sim *sim, uint32_t noc, struct place place)
{
    return &sim->routers[noc][place.y][place.x];
}

enum direction next_direction(uint32_t noc, struct place at, struct place to)
{
    if (at.x != to.x && (noc == 0 || at.y == to.y))
        return ACROSS;
    return at.y != to.y ? DOWN : LOCAL;
}

static uint8_t step_round(int at, int step, int size)
{
    at += step;
    return (uint8_t)(at < 0 ? size - 1 : at == size ? 0 : at);
}

struct place neighbour(uint32_t noc, struct place place, enum direction direction, int step)
{
    step = noc == 0 ? step : -step;
    if (direction == ACROSS)
        place.x = step_round(place.x, step, NOC_COLUMNS);
    else
        place.y = step_round(place.y, step, NOC_ROWS);
    return place;
}

uint32_t hops_between(uint32_t noc, struct place from, struct place to)
{
    int sign = noc == 0 ? 1 : -1;
    return (uint32_t)((NOC_COLUMNS + sign * (to.x - from.x)) % NOC_COLUMNS +
                      (NOC_ROWS + sign * (to.y - from.y)) % NOC_ROWS);
}

/* Returns when it gets the link. */
static cycle take_link(cycle *free, cycle wanted, uint32_t cycles)
{
    cycle start = MAX(*free, wanted);
    *free = start + cycles;
    return start;
}

static uint32_t flits_of(uint32_t bytes)
{
    return 1 + DIV_UP(bytes, FLIT_BYTES);
}

static uint32_t port_cycles(uint32_t flits)
{
    return (uint32_t)(flits * (FLIT_BYTES / PORT_BYTES_PER_CYCLE) + 0.5);
}

/* Returns when its head gets the link. If it has to wait, its sender's next packet can only follow on its tail. */
static cycle take_next_link(struct packet *packet, cycle *free, cycle head, uint32_t cycles)
{
    cycle start = take_link(free, head, cycles);
    if (start > head)
        packet->source->injection_free = MAX(packet->source->injection_free, *free - packet->hops * packet->hop_cycles);
    packet->hops++;
    return start;
}

/* Takes several hops at once, but no link much earlier than its time, or packets that get there first would queue
 * behind it. */
static void travel(struct sim *sim, struct packet *packet, cycle now)
{
    for (cycle head = now;; head += packet->hop_cycles) {
        if (head > now + SLICE_CYCLES) {
            schedule_on_network(sim, head, travel, packet);
            return;
        }
        enum direction direction = next_direction(packet->noc, packet->at, packet->to);
        cycle *link = &router_at(sim, packet->noc, packet->at)->link_free[direction];
        if (direction == LOCAL) {
            uint32_t cycles = port_cycles(packet->flits);
            packet->on_arrival(sim, packet, take_next_link(packet, link, head, cycles) + cycles);
            return;
        }
        head = take_next_link(packet, link, head, packet->flits);
        packet->at = neighbour(packet->noc, packet->at, direction, 1);
    }
}

static void inject(struct sim *sim, struct packet *packet, uint32_t bytes, cycle start, event_handler *on_arrival)
{
    packet->source = router_at(sim, packet->noc, packet->at);
    packet->flits = flits_of(bytes);
    packet->hops = 0;
    packet->on_arrival = on_arrival;
    cycle leaves = take_link(&packet->source->injection_free, start, port_cycles(packet->flits));
    schedule_on_network(sim, leaves, travel, packet);
}

void route_write(struct sim *sim, struct packet *packet, cycle start, event_handler *on_arrival)
{
    packet->at = packet->origin->place;
    packet->to = packet->remote.place;
    packet->hop_cycles = WRITE_HOP_CYCLES;
    inject(sim, packet, packet->bytes, start, on_arrival);
}

void route_answer(struct sim *sim, struct packet *packet, uint32_t bytes, cycle start, event_handler *on_arrival)
{
    packet->at = packet->remote.place;
    packet->to = packet->origin->place;
    packet->hop_cycles = HOP_CYCLES;
    inject(sim, packet, bytes, start, on_arrival);
}

/* ---- Multicasts ---- */

enum { MOST_TREE_LINKS = NOC_COLUMNS * NOC_ROWS + NOC_COLUMNS + 2 * NOC_ROWS };

struct tree {
    uint32_t count;
    struct {
        struct router *router;
        enum direction direction;
    } links[MOST_TREE_LINKS];
};

static void add_path(struct sim *sim, uint32_t noc, struct place at, struct place to, struct tree *tree)
{
    for (enum direction direction = ACROSS; direction != LOCAL; at = neighbour(noc, at, direction, 1)) {
        direction = next_direction(noc, at, to);
        tree->links[tree->count].router = router_at(sim, noc, at);
        tree->links[tree->count++].direction = direction;
    }
}

/* To the rectangle's first corner, down its first column, and along each of its rows. */
static void find_tree(struct sim *sim, const struct packet *packet, struct place first, struct place last,
                      struct tree *tree)
{
    tree->count = 0;
    add_path(sim, packet->noc, packet->origin->place, (struct place){first.x, last.y}, tree);
    for (struct place start = first;; start = neighbour(packet->noc, start, DOWN, 1)) {
        add_path(sim, packet->noc, start, (struct place){last.x, start.y}, tree);
        if (start.y == last.y)
            return;
    }
}

/* Nothing leaves until every router of the tree has agreed, which takes a round trip (BlackholeA0/NoC/README). */
cycle route_multicast(struct sim *sim, const struct packet *packet, struct place first, struct place last, cycle now)
{
    struct tree tree;
    find_tree(sim, packet, first, last, &tree);
    cycle start = MAX(now, router_at(sim, packet->noc, packet->origin->place)->injection_free);
    for (uint32_t i = 0; i < tree.count; i++)
        start = MAX(start, tree.links[i].router->link_free[tree.links[i].direction]);
    for (uint32_t i = 0; i < tree.count; i++)
        tree.links[i].router->link_free[tree.links[i].direction] = start + flits_of(packet->bytes);
    uint32_t depth = hops_between(packet->noc, packet->origin->place, first) + hops_between(packet->noc, first, last);
    return start + 2 * HOP_CYCLES * depth + port_cycles(flits_of(packet->bytes));
}

void reserve_multicast_routers(struct sim *sim, const struct packet *packet, struct place first, struct place last,
                               cycle now, cycle until)
{
    struct tree tree;
    find_tree(sim, packet, first, last, &tree);
    for (uint32_t i = 0; i < tree.count; i++)
        HAZARD_IF(sim, tree.links[i].router->reserved_until > now,
                  "its multicast meets another that is still in flight, which can hang the NoC");
    for (uint32_t i = 0; i < tree.count; i++)
        tree.links[i].router->reserved_until = until;
}
