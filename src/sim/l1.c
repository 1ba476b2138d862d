/* A core's L1, and who is in the middle of using which part of it. */
#include <string.h>

#include "sim/chip.h"

void sim_allow_writes(struct sim *sim, uint32_t address, uint32_t bytes)
{
    if (sim->n_writable < MOST_WRITABLE_REGIONS)
        sim->writable[sim->n_writable++] = (struct span_of_l1){address, bytes, NULL};
}

uint8_t *l1_memory(struct tile *tile, uint64_t address, uint32_t bytes)
{
    if (address > L1_SIZE || bytes > L1_SIZE - address)
        stop(tile->sim, "%u bytes at %#llx are not in L1", bytes, (unsigned long long)address);
    return tile->l1 + address;
}

static bool is_writable(const struct sim *sim, uint32_t address, uint32_t bytes)
{
    for (const struct span_of_l1 *region = sim->writable; region < sim->writable + sim->n_writable; region++)
        if (address >= region->address && address + bytes <= region->address + region->bytes)
            return true;
    return sim->n_writable == 0;
}

static bool any_in(const uint16_t *counts, uint32_t address, uint32_t bytes)
{
    uint16_t any = 0;
    for (size_t line = address / LINE_BYTES; line < DIV_UP(address + bytes, LINE_BYTES); line++)
        any |= counts[line];
    return any;
}

static bool any_after(const uint32_t *stamps, uint32_t drains, uint32_t address, uint32_t bytes)
{
    uint32_t latest = 0;
    for (size_t line = address / LINE_BYTES; line < DIV_UP(address + bytes, LINE_BYTES); line++)
        latest = MAX(latest, stamps[line]);
    return latest > drains;
}

static void check(struct tile *tile, uint32_t address, uint32_t bytes, enum access access, const char *what,
                  bool is_unit)
{
    const struct l1_shadow *shadow = tile->shadow;
    const char *fault = NULL;
    if (any_in(shadow->writers, address, bytes))
        fault = "a transfer or the packer may still be writing there";
    else if (access == WRITING && any_in(shadow->readers, address, bytes))
        fault = "a transfer or an unpacker may still be reading there";
    else if (access == WRITING && !is_writable(tile->sim, address, bytes))
        fault = "that is outside the regions that the host declared";
    else if (!is_unit && any_after(shadow->packed, shadow->drains, address, bytes))
        fault = "no processor has drained since the packer wrote there";
    else if (!is_unit && access == WRITING && any_after(shadow->unpacked, shadow->drains, address, bytes))
        fault = "no processor has drained since an unpacker read there";
    if (fault)
        stop(tile->sim, "%s %s %u bytes at %#x of core (%u, %u), but %s", what, access == WRITING ? "writes" : "reads",
             bytes, address, tile->x, tile->y, fault);
}

void l1_check(struct tile *tile, uint32_t address, uint32_t bytes, enum access access, const char *what)
{
    if (tile->shadow)
        check(tile, address, bytes, access, what, false);
}

static void count(struct tile *tile, uint32_t address, uint32_t bytes, enum access access, int change)
{
    if (!tile->shadow)
        return;
    uint16_t *counts = access == WRITING ? tile->shadow->writers : tile->shadow->readers;
    for (size_t line = address / LINE_BYTES; line < DIV_UP(address + bytes, LINE_BYTES); line++)
        counts[line] += change;
}

/* A store to L1 and the command that starts a transfer or a unit take different ways out of the processor. */
static void check_stores_have_settled(struct tile *tile, uint32_t address, uint32_t bytes, const char *what)
{
    const struct hart *hart = &tile->harts[tile->sim->actor.hart];
    for (uint32_t i = 0; tile->sim->actor.tile == tile && i < MIN(hart->n_unsettled, UNSETTLED_STORES); i++)
        HAZARD_IF(tile->sim, hart->unsettled[i] - address < bytes,
                  "it starts %s on %#x without reading back its store there, so the two may swap", what,
                  hart->unsettled[i]);
}

void l1_hold(struct tile *tile, uint32_t address, uint32_t bytes, enum access access, const char *what)
{
    l1_check(tile, address, bytes, access, what);
    check_stores_have_settled(tile, address, bytes, what);
    count(tile, address, bytes, access, 1);
}

void l1_release(struct tile *tile, uint32_t address, uint32_t bytes, enum access access)
{
    count(tile, address, bytes, access, -1);
}

void l1_hold_for_unit(struct tile *tile, uint32_t address, uint32_t bytes, enum access access)
{
    const char *what = access == WRITING ? "the packer" : "an unpacker";
    check(tile, address, bytes, access, what, true);
    check_stores_have_settled(tile, address, bytes, what);
    count(tile, address, bytes, access, 1);
}

void l1_release_from_unit(struct tile *tile, uint32_t address, uint32_t bytes, enum access access)
{
    uint32_t *stamps = access == WRITING ? tile->shadow->packed : tile->shadow->unpacked;
    uint32_t next_drain = tile->shadow->drains + 1;
    for (size_t line = address / LINE_BYTES; line < DIV_UP(address + bytes, LINE_BYTES); line++)
        stamps[line] = next_drain;
    count(tile, address, bytes, access, -1);
}

void l1_note_drain(struct tile *tile)
{
    if (tile->shadow)
        tile->shadow->drains++;
}

/* Blames the writer, or, where that is the host, the code that it overwrites. */
static void check_code_cache(struct tile *tile, const struct hart *hart, uint32_t first, uint32_t lines)
{
    for (uint32_t line = first; line < first + MIN(lines, hart->code_lines); line++) {
        uint32_t cached = hart->code_line_numbers[line & (hart->code_lines - 1)] - 1;
        if (cached - first >= lines)
            continue;
        if (!tile->sim->actor.tile)
            tile->sim->actor = (struct actor){tile, hart->id, cached * LINE_BYTES};
        stop(tile->sim, "new code at %#x of core (%u, %u) needs a reset: the old is still in an instruction cache",
             cached * LINE_BYTES, tile->x, tile->y);
    }
}

/* A write of one line is a flag, whose old value is only late. Anything longer is data, whose old value is wrong. */
void l1_note_write(struct tile *tile, uint32_t address, uint32_t bytes)
{
    if (!tile->shadow)
        return;
    uint32_t first = address / LINE_BYTES;
    uint32_t lines = DIV_UP(address + bytes, LINE_BYTES) - first;
    memset(tile->shadow->written + first, true, lines);
    for (struct hart *hart = tile->harts; hart < tile->harts + HART_COUNT; hart++) {
        if (hart->state == HART_IN_RESET)
            continue;
        check_code_cache(tile, hart, first, lines);
        for (uint32_t way = 0; lines > 1 && way < DATA_CACHE_LINES; way++)
            hart->data_cache[way].outdated |= hart->data_cache[way].number - 1 - first < lines;
    }
}

void l1_fill_with_garbage(struct tile *tile)
{
    for (size_t line = 0; tile->shadow && line < L1_LINES; line++)
        if (!tile->shadow->written[line])
            fill_with_garbage(tile->sim, tile->l1 + line * LINE_BYTES, LINE_BYTES);
}
