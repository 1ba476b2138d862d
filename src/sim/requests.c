/* Read requests on their way to DRAM. They are one flit each, so it is not links that they run out of but buffers: a
 * bank takes in only so many, the rest queue in the routers, and a queue holds up requests for other banks too. This
 * is why readers that share a route get far less than their banks could give. */
#include "sim/chip.h"

static void enqueue(struct packet_queue *queue, struct packet *packet)
{
    packet->next = NULL;
    *(queue->count++ ? &queue->last->next : &queue->first) = packet;
    queue->last = packet;
}

static struct packet *dequeue(struct packet_queue *queue)
{
    struct packet *packet = queue->first;
    queue->first = packet->next;
    queue->count--;
    return packet;
}

static uint32_t channel_of(const struct packet *packet)
{
    return packet->channel * 2U + packet->has_wrapped;
}

static void initiator_is_free(struct sim *sim, struct packet *note, cycle now)
{
    (void)now;
    note->origin->nius[note->noc].initiators[note->initiator].stalled = false;
    packet_free(sim, note);
}

/* The request that has just moved up into the router's own buffer no longer needs its initiator. */
static void release_initiator(struct sim *sim, const struct packet_queue *queue, cycle now)
{
    if (queue->count < ROUTER_BUFFER_FLITS)
        return;
    const struct packet *packet = queue->first;
    for (uint32_t ahead = 1; ahead < ROUTER_BUFFER_FLITS; ahead++)
        packet = packet->next;
    schedule_on_tile(packet->origin, now + SLICE_CYCLES, initiator_is_free, packet_new(sim, packet));
}

static void serve_router(struct sim *sim, uint32_t noc, struct place place, cycle now);

static void request_arrives(struct sim *sim, struct packet *note, cycle now)
{
    serve_router(sim, note->noc, note->at, now);
    packet_free(sim, note);
}

static void move_into(struct sim *sim, struct packet_queue *queue, struct packet *packet, cycle arrival)
{
    packet->arrived = arrival;
    enqueue(queue, packet);
    schedule_on_network(sim, arrival, request_arrives, packet_new(sim, packet));
}

/* Moves the request at the head of an input on, if it has arrived and there is room where it is going. */
static bool forward(struct sim *sim, struct packet_queue *from, enum direction input, cycle now)
{
    struct packet *packet = from->first;
    if (from->count == 0 || packet->arrived > now)
        return false;
    struct router *router = router_at(sim, packet->noc, packet->at);
    enum direction output = next_direction(packet->noc, packet->at, packet->to);
    if (output == LOCAL) {
        if (router->bank_requests == BANK_QUEUE_REQUESTS)
            return false;
        router->bank_requests++;
        dequeue(from)->on_arrival(sim, packet, now);
        return true;
    }
    struct place next = neighbour(packet->noc, packet->at, output, 1);
    bool wraps = (output == ACROSS ? next.x : next.y) == 0 || (output == input && packet->has_wrapped);
    struct packet_queue *to = &router_at(sim, packet->noc, next)->requests[output][packet->channel * 2U + wraps];
    if (to->count == ROUTER_BUFFER_FLITS)
        return false;
    dequeue(from);
    packet->at = next;
    packet->has_wrapped = wraps;
    move_into(sim, to, packet, now + HOP_CYCLES);
    return true;
}

/* Inputs take turns. Room made in one lets the router behind it go on too. */
static void serve_router(struct sim *sim, uint32_t noc, struct place place, cycle now)
{
    enum { INPUTS = DIRECTIONS * REQUEST_CHANNELS };
    struct router *router = router_at(sim, noc, place);
    for (uint32_t turn = router->last_served + 1, passed_over = 0; passed_over < INPUTS; turn++, passed_over++) {
        enum direction input = turn % INPUTS / REQUEST_CHANNELS;
        struct packet_queue *queue = &router->requests[input][turn % REQUEST_CHANNELS];
        bool was_full = queue->count >= ROUTER_BUFFER_FLITS;
        if (!forward(sim, queue, input, now))
            continue;
        router->last_served = turn % INPUTS;
        passed_over = UINT32_MAX;
        if (input == LOCAL)
            release_initiator(sim, queue, now);
        else if (was_full)
            serve_router(sim, noc, neighbour(noc, place, input, -1), now);
    }
}

/* A request that finds the router's buffer full waits at the end of it, and keeps its initiator busy. */
void request_send(struct sim *sim, struct packet *packet, cycle now, event_handler *on_arrival)
{
    packet->at = packet->origin->place;
    packet->to = packet->remote.place;
    packet->on_arrival = on_arrival;
    struct packet_queue *queue = &router_at(sim, packet->noc, packet->at)->requests[LOCAL][channel_of(packet)];
    packet->origin->nius[packet->noc].initiators[packet->initiator].stalled = queue->count >= ROUTER_BUFFER_FLITS;
    move_into(sim, queue, packet, now);
}

void request_served(struct sim *sim, struct packet *packet, cycle now)
{
    router_at(sim, packet->noc, packet->remote.place)->bank_requests--;
    serve_router(sim, packet->noc, packet->remote.place, now);
}
