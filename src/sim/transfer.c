/* The life of a NoC request. Its bytes move in one piece, as it lands; until then the hazard checks count both ends
 * as in use. With checks on, every landing is late by a random time, so no two transfers keep any order. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sim/chip.h"

_Static_assert(READ_CYCLES >= (int)SLICE_CYCLES && WRITE_CYCLES >= (int)SLICE_CYCLES &&
                   ACKNOWLEDGE_CYCLES >= (int)SLICE_CYCLES,
               "nothing may land in the slice in which the network decides it");

struct packet *packet_new(struct sim *sim, const struct packet *like)
{
    struct packet *packet = sim->free_packets;
    if (packet) {
        sim->free_packets = packet->next;
    } else {
        packet = malloc(sizeof *packet);
        if (!packet)
            stop(sim, "the simulator is out of memory");
        packet->next_ever = sim->packets;
        sim->packets = packet;
    }
    struct packet *next_ever = packet->next_ever;
    *packet = *like;
    packet->next_ever = next_ever;
    return packet;
}

void packet_free(struct sim *sim, struct packet *packet)
{
    packet->next = sim->free_packets;
    sim->free_packets = packet;
}

/* Mostly a little, now and then as long as a whole op. */
static cycle lateness(struct sim *sim)
{
    if (!sim->options.check_hazards)
        return 0;
    uint64_t random = next_random(sim);
    return (random >> 8) % (random % 8 == 0 ? 4096 : 128);
}

/* ---- The two ends ---- */

static struct tile *remote_tile(struct sim *sim, const struct packet *packet)
{
    return &sim->tiles[packet->remote.index];
}

static uint8_t *remote_memory(struct sim *sim, const struct packet *packet)
{
    if (packet->remote.kind == CORE)
        return l1_memory(remote_tile(sim, packet), packet->remote_address, packet->bytes);
    if (packet->remote.kind == BANK)
        return bank_memory(sim, packet->remote, packet->noc, packet->remote_address, packet->bytes,
                           packet->kind == READ);
    return host_memory(sim, packet->remote_address, packet->bytes);
}

static uint8_t *local_memory(const struct packet *packet)
{
    return l1_memory(packet->origin, packet->local_address, packet->bytes);
}

/* One line is written at once, so a flag may be polled while it is on its way. */
static bool holds_remote_l1(const struct packet *packet)
{
    return packet->remote.kind == CORE && packet->remote_address % LINE_BYTES + packet->bytes > LINE_BYTES;
}

static enum access remote_access(const struct packet *packet)
{
    return packet->kind == READ ? READING : WRITING;
}

static void hold_in_bank(struct sim *sim, struct packet *packet)
{
    struct dram_bank *bank = &sim->banks[packet->remote.index];
    for (const struct packet *write = bank->writes; write; write = write->next_write)
        if (write->remote_address < packet->remote_address + packet->bytes &&
            packet->remote_address < write->remote_address + write->bytes)
            stop(sim, "a transfer touches DRAM bank %u at %#llx, where a write has not landed yet",
                 packet->remote.index, (unsigned long long)write->remote_address);
    if (packet->kind == WRITE) {
        packet->next_write = bank->writes;
        bank->writes = packet;
    }
}

static void hold_remote(struct sim *sim, struct packet *packet)
{
    (void)remote_memory(sim, packet); /* checks the address now, while the report can still be of use */
    if (!sim->options.check_hazards)
        return;
    if (packet->remote.kind == BANK)
        hold_in_bank(sim, packet);
    else if (packet->remote.kind == CORE)
        (holds_remote_l1(packet) ? l1_hold : l1_check)(remote_tile(sim, packet), (uint32_t)packet->remote_address,
                                                       packet->bytes, remote_access(packet), "a transfer");
}

static void release_remote(struct sim *sim, const struct packet *packet)
{
    if (holds_remote_l1(packet))
        l1_release(remote_tile(sim, packet), (uint32_t)packet->remote_address, packet->bytes, remote_access(packet));
    if (packet->remote.kind == BANK && packet->kind == WRITE && sim->options.check_hazards) {
        struct packet **write = &sim->banks[packet->remote.index].writes;
        while (*write != packet)
            write = &(*write)->next_write;
        *write = packet->next_write;
    }
}

static void hold_local(const struct packet *packet)
{
    (void)local_memory(packet);
    if (packet->kind != ATOMIC)
        l1_hold(packet->origin, packet->local_address, packet->bytes, packet->kind == READ ? WRITING : READING,
                "a transfer");
}

/* Takes its turn at a bank or at the PCI Express link, and returns when that is over. */
static cycle serve(struct sim *sim, const struct packet *packet, cycle now)
{
    if (packet->remote.kind == BANK)
        return bank_take_turn(&sim->banks[packet->remote.index], packet->bytes, now);
    uint32_t on_the_wire = packet->bytes + DIV_UP(packet->bytes, PCIE_PACKET_BYTES) * PCIE_OVERHEAD_BYTES;
    sim->pcie_free = fmax(sim->pcie_free, (double)now) + on_the_wire / PCIE_BYTES_PER_CYCLE;
    return (cycle)sim->pcie_free;
}

static void finish(struct sim *sim, struct packet *packet, uint32_t *counter, uint32_t answers)
{
    uint32_t *outstanding = &packet->origin->nius[packet->noc].outstanding[packet->tag];
    *counter += answers;
    *outstanding = (uint8_t)(*outstanding - answers);
    niu_retire(sim, packet);
}

/* ---- Reads ---- */

static void read_lands(struct sim *sim, struct packet *packet, cycle now)
{
    (void)now;
    memmove(local_memory(packet), remote_memory(sim, packet), packet->bytes);
    release_remote(sim, packet);
    l1_note_write(packet->origin, packet->local_address, packet->bytes);
    finish(sim, packet, &packet->origin->nius[packet->noc].reads_answered, 1);
}

static void answer_arrives(struct sim *sim, struct packet *packet, cycle now)
{
    schedule_on_tile(packet->origin, now + READ_CYCLES + lateness(sim), read_lands, packet);
}

static void answer(struct sim *sim, struct packet *packet, cycle now)
{
    route_answer(sim, packet, packet->bytes, now, answer_arrives);
}

/* The answer leaves as its bytes come in, so that its tail follows the last of them. */
static void read_reaches_host(struct sim *sim, struct packet *packet, cycle now)
{
    cycle due = serve(sim, packet, now) + 2 * HOST_MEMORY_LATENCY - packet->bytes / FLIT_BYTES;
    schedule_on_network(sim, due, answer, packet);
}

static void start_read(struct sim *sim, struct packet *packet, cycle now)
{
    cycle travel = (cycle)HOP_CYCLES * hops_between(packet->noc, packet->origin->place, packet->remote.place);
    if (packet->remote.kind == BANK)
        request_send(sim, packet, now, answer_arrives);
    else
        schedule_on_network(sim, now + travel, packet->remote.kind == CORE ? answer : read_reaches_host, packet);
}

/* ---- Writes and atomics ---- */

static void acknowledgement_arrives(struct sim *sim, struct packet *packet, cycle now)
{
    (void)now;
    struct niu *niu = &packet->origin->nius[packet->noc];
    if (packet->kind == ATOMIC) {
        l1_check(packet->origin, packet->local_address, packet->bytes, WRITING, "an atomic's answer");
        memcpy(local_memory(packet), &packet->count, sizeof packet->count);
        l1_note_write(packet->origin, packet->local_address, packet->bytes);
        finish(sim, packet, &niu->atomics_answered, 1);
    } else {
        finish(sim, packet, &niu->writes_acknowledged, packet->count);
    }
}

static cycle way_back(const struct packet *packet)
{
    return ACKNOWLEDGE_CYCLES + HOP_CYCLES * hops_between(packet->noc, packet->remote.place, packet->origin->place);
}

static void deliver(struct sim *sim, struct packet *packet)
{
    uint8_t *remote = remote_memory(sim, packet);
    if (packet->kind == ATOMIC) {
        uint32_t before = *(uint32_t *)remote;
        *(uint32_t *)remote += packet->count;
        packet->count = before;
    } else {
        memmove(remote, local_memory(packet), packet->bytes);
        packet->count = 1;
    }
    release_remote(sim, packet);
    if (packet->remote.kind == CORE)
        l1_note_write(remote_tile(sim, packet), (uint32_t)packet->remote_address, packet->bytes);
    sim->host_was_written |= packet->remote.kind == HOST;
}

static void write_lands(struct sim *sim, struct packet *packet, cycle now)
{
    deliver(sim, packet);
    schedule_on_tile(packet->origin, now + way_back(packet) + lateness(sim), acknowledgement_arrives, packet);
}

static void write_reaches_memory(struct sim *sim, struct packet *packet, cycle now)
{
    cycle latency = packet->remote.kind == BANK ? BANK_LATENCY : HOST_MEMORY_LATENCY;
    schedule_on_network(sim, serve(sim, packet, now) + latency, write_lands, packet);
}

static void write_arrives(struct sim *sim, struct packet *packet, cycle now)
{
    cycle due = now + WRITE_CYCLES + lateness(sim);
    if (packet->remote.kind == CORE)
        schedule_on_tile(remote_tile(sim, packet), due, write_lands, packet);
    else
        schedule_on_network(sim, due, write_reaches_memory, packet);
}

void transfer_start(struct sim *sim, struct packet *packet, cycle now)
{
    hold_local(packet);
    hold_remote(sim, packet);
    if (packet->kind == READ)
        start_read(sim, packet, now);
    else
        route_write(sim, packet, now, write_arrives);
}

/* ---- Multicasts ---- */

static void copy_lands(struct sim *sim, struct packet *copy, cycle now)
{
    (void)now;
    deliver(sim, copy);
    packet_free(sim, copy);
}

/* The acknowledgements are counted together, when the last would arrive. */
void transfer_multicast(struct sim *sim, struct packet *packet, struct place first, struct place last, cycle now)
{
    bool runs_forwards = packet->noc == 0;
    struct place low = runs_forwards ? first : last;
    struct place high = runs_forwards ? last : first;
    if (low.x > high.x || low.y > high.y)
        stop(sim, "a multicast that wraps round the chip is not simulated");
    hold_local(packet);
    cycle sent = route_multicast(sim, packet, first, last, now) + WRITE_CYCLES;
    cycle acknowledged = sent;
    uint32_t to_first = hops_between(packet->noc, packet->origin->place, first);
    packet->count = 0;
    for (struct place place = low; place.x <= high.x; place.x++) {
        for (place.y = low.y; place.y <= high.y; place.y++) {
            struct tile *receiver = tile_at(sim, place);
            if (!receiver || receiver == packet->origin)
                continue;
            struct packet *copy = packet_new(sim, packet);
            copy->remote = (struct endpoint){CORE, place, (uint8_t)receiver->index, 0};
            hold_remote(sim, copy);
            cycle due = sent + WRITE_HOP_CYCLES * (to_first + hops_between(packet->noc, first, place)) + lateness(sim);
            schedule_on_tile(receiver, due, copy_lands, copy);
            acknowledged = MAX(acknowledged, due + way_back(copy));
            packet->count++;
        }
    }
    reserve_multicast_routers(sim, packet, first, last, now, acknowledged);
    schedule_on_tile(packet->origin, acknowledged, acknowledgement_arrives, packet);
}
