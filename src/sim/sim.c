/* Making a chip, and moving its time on. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/random.h"
#include "sim/chip.h"

uint64_t next_random(struct sim *sim)
{
    return random_bits(&sim->random);
}

void fill_with_garbage(struct sim *sim, void *memory, size_t bytes)
{
    for (size_t done = 0; sim->options.check_hazards && done < bytes; done += sizeof(uint64_t)) {
        uint64_t garbage = next_random(sim);
        memcpy((uint8_t *)memory + done, &garbage, MIN(bytes - done, sizeof garbage));
    }
}

/* Zeroed, and free until it is touched. */
static void *reserve(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void release(void *memory, size_t bytes)
{
    if (memory)
        munmap(memory, bytes);
}

static bool reserve_memories(struct sim *sim)
{
    sim->tiles = reserve(CORES * sizeof *sim->tiles);
    if (!sim->tiles)
        return false;
    for (struct tile *tile = sim->tiles; tile < sim->tiles + CORES; tile++) {
        tile->l1 = reserve(L1_SIZE);
        tile->shadow = sim->options.check_hazards ? reserve(sizeof *tile->shadow) : NULL;
        if (!tile->l1 || (sim->options.check_hazards && !tile->shadow))
            return false;
    }
    for (uint32_t bank = 0; bank < BANKS; bank++) {
        sim->banks[bank].memory = reserve(BANK_SIZE);
        if (!sim->banks[bank].memory)
            return false;
        (void)madvise(sim->banks[bank].memory, BANK_SIZE, MADV_HUGEPAGE);
    }
    return true;
}

struct sim *sim_create(struct sim_options options)
{
    struct sim *sim = calloc(1, sizeof *sim);
    if (!sim)
        return NULL;
    sim->options = options;
    sim->random = options.seed;
    if (!reserve_memories(sim)) {
        sim_destroy(sim);
        return NULL;
    }
    for (uint32_t core = 0; core < CORES; core++)
        sim->next_due[core] = NEVER;
    board_lay_out(sim);
    return sim;
}

void sim_destroy(struct sim *sim)
{
    if (!sim)
        return;
    for (uint32_t core = 0; sim->tiles && core < CORES; core++) {
        release(sim->tiles[core].l1, L1_SIZE);
        release(sim->tiles[core].shadow, sizeof(struct l1_shadow));
        free(sim->tiles[core].inbox.heap);
    }
    release(sim->tiles, CORES * sizeof *sim->tiles);
    for (uint32_t bank = 0; bank < BANKS; bank++)
        release(sim->banks[bank].memory, BANK_SIZE);
    for (struct packet *packet = sim->packets, *next; packet; packet = next) {
        next = packet->next_ever;
        free(packet);
    }
    free(sim->network.heap);
    free(sim);
}

void schedule_on_network(struct sim *sim, cycle due, event_handler *handler, struct packet *packet)
{
    if (!events_add(&sim->network, due, handler, packet))
        stop(sim, "the simulator is out of memory");
}

void schedule_on_tile(struct tile *tile, cycle due, event_handler *handler, struct packet *packet)
{
    if (!events_add(&tile->inbox, due, handler, packet))
        stop(tile->sim, "the simulator is out of memory");
    tile->sim->next_due[tile->index] = MIN(tile->sim->next_due[tile->index], due);
    tile->turn_ends = MIN(tile->turn_ends, due);
}

static cycle next_due(const struct sim *sim)
{
    cycle next = events_next(&sim->network);
    for (uint32_t core = 0; core < CORES; core++)
        next = MIN(next, sim->next_due[core]);
    return next;
}

static void run_slice(struct sim *sim, cycle end)
{
    for (uint32_t core = 0; core < CORES; core++)
        if (sim->next_due[core] < end)
            tile_run(&sim->tiles[core], end);
    while (events_next(&sim->network) < end) {
        struct event event = events_take(&sim->network);
        sim->actor = event.packet->actor;
        event.handler(sim, event.packet, event.due);
    }
    sim->now = end;
}

/* Slices lie on a fixed raster, so the result does not depend on how the host cuts up its waits. */
bool run_until(struct sim *sim, cycle end, bool or_host_write)
{
    sim->host_was_written = false;
    while (sim->now < end && !(or_host_write && sim->host_was_written)) {
        cycle next = MAX(next_due(sim), sim->now);
        if (next == NEVER)
            return false;
        if (next >= end)
            sim->now = end;
        else
            run_slice(sim, (next / SLICE_CYCLES + 1) * SLICE_CYCLES);
    }
    return true;
}

bool sim_run(struct sim *sim, double seconds)
{
    if (sim_report(sim))
        return false;
    if (setjmp(sim->stop))
        return false;
    return run_until(sim, sim->now + 1 + (cycle)(seconds * CLOCK_HZ), true);
}

double sim_seconds(const struct sim *sim)
{
    return (double)sim->now / CLOCK_HZ;
}

double sim_dram_busy_seconds(const struct sim *sim)
{
    double busy = 0;
    for (uint32_t bank = 0; bank < sim->n_banks; bank++)
        busy += sim->banks[bank].busy;
    return busy / sim->n_banks / CLOCK_HZ;
}
