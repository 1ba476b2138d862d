/* The chip as the host sees it: 2 MiB windows onto the NoC, and the map that takes the NoC to host memory. */
#include <string.h>

#include "sim/chip.h"
#include "sim/fields.h"

enum {
    WINDOW_SIZE = 2 << 20,
    WINDOW_REGISTERS = 0x1FC00000,
    OUTBOUND_REGISTERS = 0x1000,
    OUTBOUND_STRIDE = 0x200,

    /* The top six bits of a NoC address choose the way to the host: four straight out, four through the regions. */
    WAY_SHIFT = 58,
    FIRST_MAPPED_WAY = 4,
    LAST_WAY = 7,

    /* A window's second word, whose top has the start of the first corner, and its third. */
    WINDOW_PAGE_HIGH = BITS(0, 11),
    WINDOW_LAST = BITS(11, 12),
    WINDOW_FIRST_SHIFT = 23,
    WINDOW_FIRST_HIGH = BITS(0, 3),
    WINDOW_NOC = BITS(3, 2),
    WINDOW_MULTICAST = 1 << 5,
};

#define ENABLED (1U << 31)

enum outbound_word { TYPE, ENABLE, BASE, BASE_HIGH, LIMIT, TARGET, TARGET_HIGH, LIMIT_HIGH = 8, OUTBOUND_WORDS };

/* ---- Towards the host ---- */

void sim_map_host(struct sim *sim, uint64_t bus_address, void *memory, size_t bytes)
{
    sim->host_address = bus_address;
    sim->host_memory = memory;
    sim->host_bytes = bytes;
}

static uint64_t wide(const uint32_t *region, enum outbound_word low, enum outbound_word high)
{
    return (uint64_t)region[high] << 32 | region[low];
}

uint8_t *host_memory(struct sim *sim, uint64_t noc_address, uint32_t bytes)
{
    uint64_t way = noc_address >> WAY_SHIFT;
    uint64_t address = noc_address & ((1ULL << WAY_SHIFT) - 1);
    for (uint32_t index = 0; way >= FIRST_MAPPED_WAY && index < OUTBOUND_REGIONS; index++) {
        const uint32_t *region = sim->outbound[index];
        uint64_t base = wide(region, BASE, BASE_HIGH);
        if (region[ENABLE] & ENABLED && address >= base && address + bytes - 1 <= wide(region, LIMIT, LIMIT_HIGH)) {
            address += wide(region, TARGET, TARGET_HIGH) - base;
            break;
        }
    }
    uint64_t offset = address - sim->host_address;
    if (way > LAST_WAY || offset > sim->host_bytes || bytes > sim->host_bytes - offset)
        stop(sim, "a transfer reaches host address %#llx, which is not pinned", (unsigned long long)address);
    return sim->host_memory + offset;
}

/* ---- From the host ---- */

struct window {
    uint64_t address;
    uint32_t first, last; /* packed coordinates */
    bool is_multicast;
};

static struct window decode_window(struct sim *sim, uint64_t offset, uint32_t bytes)
{
    if (offset / WINDOW_SIZE >= WINDOWS || offset % WINDOW_SIZE + bytes > WINDOW_SIZE)
        stop(sim, "an access at %#llx of BAR 0 is in no one window", (unsigned long long)offset);
    const uint32_t *words = sim->windows[offset / WINDOW_SIZE];
    if (words[2] & WINDOW_NOC)
        stop(sim, "windows onto NoC 1 are not simulated");
    return (struct window){
        .address = ((uint64_t)(words[1] & WINDOW_PAGE_HIGH) << 32 | words[0]) * WINDOW_SIZE + offset % WINDOW_SIZE,
        .first = words[1] >> WINDOW_FIRST_SHIFT | (words[2] & WINDOW_FIRST_HIGH) << (32 - WINDOW_FIRST_SHIFT),
        .last = field(words[1], WINDOW_LAST),
        .is_multicast = words[2] & WINDOW_MULTICAST,
    };
}

static uint32_t word_from(struct sim *sim, const void *data, uint32_t bytes)
{
    uint32_t word;
    if (bytes != sizeof word)
        stop(sim, "a register is written %u bytes at a time, not 4", bytes);
    memcpy(&word, data, sizeof word);
    return word;
}

static void write_to_core(struct tile *tile, uint64_t address, const void *data, uint32_t bytes)
{
    if (address >= L1_SIZE) {
        tile_write_register(tile, (uint32_t)address, word_from(tile->sim, data, bytes));
        return;
    }
    memcpy(l1_memory(tile, address, bytes), data, bytes);
    l1_note_write(tile, (uint32_t)address, bytes);
    wake_watchers(tile, tile->sim->now);
}

static void write_through_window(struct sim *sim, struct window window, const void *data, uint32_t bytes)
{
    struct endpoint last = find_endpoint(sim, window.last);
    struct endpoint first = window.is_multicast ? find_endpoint(sim, window.first) : last;
    if (last.kind == BANK && !window.is_multicast) {
        uint8_t *memory = bank_memory(sim, last, 0, window.address, bytes, false);
        if (!sim->options.skip_arithmetic) /* otherwise a large model need take none of the host's memory */
            memcpy(memory, data, bytes);
        return;
    }
    if (first.kind != CORE || last.kind != CORE)
        stop(sim, "of writes through a window, only those to cores and to one bank are simulated");
    if (first.place.x > last.place.x || first.place.y > last.place.y)
        stop(sim, "a multicast that wraps round the chip is not simulated");
    for (struct place place = first.place; place.x <= last.place.x; place.x++)
        for (place.y = first.place.y; place.y <= last.place.y; place.y++)
            if (tile_at(sim, place))
                write_to_core(tile_at(sim, place), window.address, data, bytes);
}

static void read_through_window(struct sim *sim, struct window window, void *data, uint32_t bytes)
{
    struct endpoint from = find_endpoint(sim, window.last);
    if (window.is_multicast || from.kind == HOST)
        stop(sim, "this window cannot be read");
    if (from.kind == BANK) {
        memcpy(data, bank_memory(sim, from, 0, window.address, bytes, true), bytes);
    } else if (from.kind == CORE && window.address < L1_SIZE) {
        memcpy(data, l1_memory(&sim->tiles[from.index], window.address, bytes), bytes);
    } else {
        if (bytes != sizeof(uint32_t))
            stop(sim, "a register is read %u bytes at a time, not 4", bytes);
        uint32_t word = from.kind == CORE ? tile_read_register(&sim->tiles[from.index], (uint32_t)window.address)
                                          : management_read(sim, window.address);
        memcpy(data, &word, sizeof word);
    }
}

static void take_host_time(struct sim *sim, uint32_t latency, uint32_t bytes)
{
    cycle end = sim->now + latency + (cycle)(bytes / PCIE_BYTES_PER_CYCLE);
    (void)run_until(sim, end, false);
    sim->now = MAX(sim->now, end);
    sim->actor = (struct actor){0};
}

static void write_bar(struct sim *sim, enum sim_bar bar, uint64_t offset, const void *data, uint32_t bytes)
{
    uint64_t window_word = (offset - WINDOW_REGISTERS) / sizeof(uint32_t);
    bool aims = bar == SIM_BAR0 && window_word < WINDOWS * COUNT_OF(sim->windows[0]);
    take_host_time(sim, aims ? WINDOW_WORD_CYCLES : HOST_ACCESS_CYCLES, bytes);
    if (aims) {
        sim->windows[window_word / 3][window_word % 3] = word_from(sim, data, bytes);
    } else if (bar == SIM_BAR0) {
        write_through_window(sim, decode_window(sim, offset, bytes), data, bytes);
    } else {
        uint64_t region = (offset - OUTBOUND_REGISTERS) / OUTBOUND_STRIDE;
        uint64_t word = (offset - OUTBOUND_REGISTERS) % OUTBOUND_STRIDE / sizeof(uint32_t);
        if (region >= OUTBOUND_REGIONS || word >= OUTBOUND_WORDS)
            stop(sim, "offset %#llx of BAR 2 is not simulated", (unsigned long long)offset);
        sim->outbound[region][word] = word_from(sim, data, bytes);
    }
}

void sim_write(struct sim *sim, enum sim_bar bar, uint64_t offset, const void *data, uint32_t bytes)
{
    if (sim_report(sim))
        return;
    if (setjmp(sim->stop))
        return;
    write_bar(sim, bar, offset, data, bytes);
}

/* A device that has stopped reads as all ones, as one that has dropped off the bus does. */
void sim_read(struct sim *sim, enum sim_bar bar, uint64_t offset, void *data, uint32_t bytes)
{
    memset(data, 0xFF, bytes);
    if (sim_report(sim))
        return;
    if (setjmp(sim->stop))
        return;
    take_host_time(sim, 2 * HOST_ACCESS_CYCLES, bytes);
    if (bar != SIM_BAR0)
        stop(sim, "reading BAR 2 is not simulated");
    read_through_window(sim, decode_window(sim, offset, bytes), data, bytes);
}
