/* Reads of DRAM. A request is one flit, so it is not links that requests run out of but buffers: a bank takes in only
 * so many, the rest queue in the routers, and a queue holds up requests for other banks too. This is why readers that
 * share a route get far less than their banks could give. */
#include <math.h>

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

/* ---- At the bank ---- */

static void serve_router(struct sim *sim, uint32_t noc, struct place place, cycle now);

cycle bank_take_turn(struct dram_bank *bank, uint32_t bytes, cycle now)
{
    uint32_t whole_flits = ROUND_UP(bytes, FLIT_BYTES);
    double cycles = whole_flits / BANK_BYTES_PER_CYCLE;
    bank->busy += cycles;
    bank->free = fmax(bank->free, (double)now) + fmax(cycles, BANK_REQUEST_CYCLES);
    return (cycle)bank->free;
}

static void piece_arrives(struct sim *sim, struct packet *piece, cycle now)
{
    (void)now;
    packet_free(sim, piece);
}

/* Sends the next piece of the oldest read, once the last has got away. Its tail leaves as its last byte comes in. */
static void read_piece(struct sim *sim, struct packet *read, cycle now)
{
    struct dram_bank *bank = &sim->banks[read->remote.index];
    struct place port = read->remote.place;
    struct router *router = router_at(sim, read->noc, port);
    if (router->injection_free > now + BANK_BUFFER_FLITS) {
        schedule_on_network(sim, router->injection_free - BANK_BUFFER_FLITS, read_piece, read);
        return;
    }
    uint32_t bytes = MIN(read->bytes - bank->bytes_sent, PIECE_BYTES);
    cycle served = bank_take_turn(bank, bytes, now);
    bank->bytes_sent += bytes;
    bool is_last = bank->bytes_sent == read->bytes;
    struct packet *piece = is_last ? dequeue(&bank->reads) : packet_new(sim, read);
    route_answer(sim, piece, bytes, served - bytes / FLIT_BYTES, is_last ? read->on_arrival : piece_arrives);
    if (bank->reads.count)
        schedule_on_network(sim, MAX(served, bank->reads.first->arrived), read_piece, bank->reads.first);
    if (is_last) {
        bank->bytes_sent = 0;
        router->bank_requests--;
        serve_router(sim, read->noc, port, now);
    }
}

static void enter_bank(struct sim *sim, struct router *router, struct packet *read, cycle now)
{
    struct dram_bank *bank = &sim->banks[read->remote.index];
    router->bank_requests++;
    read->arrived = now + BANK_LATENCY;
    enqueue(&bank->reads, read);
    if (bank->reads.count == 1)
        schedule_on_network(sim, read->arrived, read_piece, read);
}

/* ---- In the routers ---- */

static uint32_t input_for(enum direction direction, const struct packet *read, bool has_wrapped)
{
    return direction * REQUEST_CHANNELS + read->channel * 2U + has_wrapped;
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
    const struct packet *read = queue->first;
    for (uint32_t ahead = 1; ahead < ROUTER_BUFFER_FLITS; ahead++)
        read = read->next;
    schedule_on_tile(read->origin, now + SLICE_CYCLES, initiator_is_free, packet_new(sim, read));
}

static void request_arrives(struct sim *sim, struct packet *read, cycle now)
{
    serve_router(sim, read->noc, read->at, now);
}

/* Also works out where it goes from there. */
static void enter_router(struct sim *sim, struct packet *read, struct place place, uint32_t input, cycle arrival)
{
    struct router *router = router_at(sim, read->noc, place);
    enum direction output = next_direction(read->noc, place, read->remote.place);
    read->at = place;
    read->arrived = arrival;
    read->next_queue = NULL;
    if (output != LOCAL) {
        read->to = neighbour(read->noc, place, output, 1);
        bool wraps = (output == ACROSS ? read->to.x : read->to.y) == 0 || input == input_for(output, read, true);
        read->next_input = (uint8_t)input_for(output, read, wraps);
        read->next_queue = &router_at(sim, read->noc, read->to)->requests[read->next_input];
    }
    enqueue(&router->requests[input], read);
    router->occupied |= 1U << input;
    if (router->requests[input].count == 1)
        schedule_on_network(sim, arrival, request_arrives, read);
}

static bool can_leave(const struct router *router, const struct packet *read, cycle now)
{
    return read->arrived <= now && (read->next_queue ? read->next_queue->count < ROUTER_BUFFER_FLITS
                                                     : router->bank_requests < BANK_QUEUE_REQUESTS);
}

/* Of the inputs that can move, the one whose last turn is longest ago; REQUEST_INPUTS if there is none. */
static uint32_t choose_input(const struct router *router, cycle now)
{
    uint32_t chosen = REQUEST_INPUTS;
    for (uint32_t left = router->occupied; left; left &= left - 1) {
        uint32_t input = (uint32_t)__builtin_ctz(left);
        if (can_leave(router, router->requests[input].first, now) &&
            (chosen == REQUEST_INPUTS || router->last_turn[input] < router->last_turn[chosen]))
            chosen = input;
    }
    return chosen;
}

/* Moves on what it can. Room made in an input lets the router behind it go on too. */
static void serve_router(struct sim *sim, uint32_t noc, struct place place, cycle now)
{
    struct router *router = router_at(sim, noc, place);
    for (uint32_t input; (input = choose_input(router, now)) != REQUEST_INPUTS;) {
        struct packet_queue *queue = &router->requests[input];
        struct packet *read = dequeue(queue);
        router->last_turn[input] = ++router->turns;
        if (queue->count == 0)
            router->occupied &= ~(1U << input);
        else if (queue->first->arrived > now)
            schedule_on_network(sim, queue->first->arrived, request_arrives, queue->first);

        if (read->next_queue)
            enter_router(sim, read, read->to, read->next_input, now + HOP_CYCLES);
        else
            enter_bank(sim, router, read, now);

        enum direction came = input / REQUEST_CHANNELS;
        if (came == LOCAL)
            release_initiator(sim, queue, now);
        else if (queue->count == ROUTER_BUFFER_FLITS - 1)
            serve_router(sim, noc, neighbour(noc, place, came, -1), now);
    }
}

/* A request that finds the router's buffer full waits at the end of it, and keeps its initiator busy. */
void request_send(struct sim *sim, struct packet *read, cycle now, event_handler *on_answer)
{
    struct place place = read->origin->place;
    uint32_t input = input_for(LOCAL, read, false);
    read->origin->nius[read->noc].initiators[read->initiator].stalled =
        router_at(sim, read->noc, place)->requests[input].count >= ROUTER_BUFFER_FLITS;
    read->on_arrival = on_answer;
    enter_router(sim, read, place, input, now);
}
