/* A core: whose turn it is, and its reset registers (BlackholeA0/TensixTile/SoftReset). */
#include "sim/chip.h"

#define SOFT_RESET 0xFFB121B0U
#define COMPUTE_ENTRY_OVERRIDES 0xFFB12234U
#define NC_ENTRY_OVERRIDE 0xFFB1223CU

static const struct {
    uint32_t reset_bit, default_entry, entry_register;
} wiring[HART_COUNT] = {
    [HART_B] = {1U << 11, 0, 0},
    [HART_T0] = {1U << 12, 0x6000, 0xFFB12228U},
    [HART_T1] = {1U << 13, 0xA000, 0xFFB1222CU},
    [HART_T2] = {1U << 14, 0xE000, 0xFFB12230U},
    [HART_NC] = {1U << 18, 0x12000, 0xFFB12238U},
};

/* Whatever is earliest goes next, and keeps its turn until the time of the runner-up. */
void tile_run(struct tile *tile, cycle end)
{
    for (;;) {
        struct hart *earliest = NULL;
        cycle first = events_next(&tile->inbox);
        cycle second = end - 1;
        for (struct hart *hart = tile->harts; hart < tile->harts + HART_COUNT; hart++) {
            cycle time = hart->state == HART_RUNNING ? hart->time : NEVER;
            second = MIN(second, MAX(first, time));
            earliest = time < first ? hart : earliest;
            first = MIN(first, time);
        }
        if (first >= end) {
            tile->sim->next_due[tile->index] = first;
            return;
        }
        tile->turn_ends = second;
        if (earliest) {
            hart_run(tile, earliest);
        } else {
            struct event event = events_take(&tile->inbox);
            tile->sim->actor = event.packet->actor;
            event.handler(tile->sim, event.packet, event.due);
            wake_watchers(tile, event.due);
        }
    }
}

void hart_resume(struct tile *tile, struct hart *hart, cycle time)
{
    hart->state = HART_RUNNING;
    hart->time = time;
    tile->turn_ends = MIN(tile->turn_ends, time);
    tile->sim->next_due[tile->index] = MIN(tile->sim->next_due[tile->index], time);
}

static void start_hart(struct tile *tile, enum hart_id id)
{
    struct hart *hart = &tile->harts[id];
    if (!tile->has_run) {
        tile->has_run = true;
        l1_fill_with_garbage(tile);
        coprocessor_power_on(tile);
    }
    niu_notice_everything(tile);
    l1_note_drain(tile);
    hart->id = id;
    fill_with_garbage(tile->sim, hart->ram, sizeof hart->ram);
    fill_with_garbage(tile->sim, hart->x + 1, (REGISTERS - 1) * sizeof hart->x[0]);
    hart_release(hart, tile->entry_overrides >> id & 1 ? tile->entries[id] : wiring[id].default_entry, tile->sim->now);
    hart_resume(tile, hart, tile->sim->now);
}

static void halt_hart(struct tile *tile, enum hart_id id)
{
    tile->harts[id].state = HART_IN_RESET;
    if (id == HART_B || id == HART_NC)
        return;
    const struct thread *thread = &tile->coprocessor.threads[id - HART_T0];
    if (thread->executed != thread->pushed && tile->sim->options.check_hazards) {
        const struct slot *slot = &thread->queue[thread->executed % QUEUE_SLOTS];
        tile->sim->actor = (struct actor){tile, id, slot->pc};
        stop(tile->sim, "it was reset in the middle of a blocked %s, which can hang the card",
             instruction_name(slot->word));
    }
}

static void set_reset_bits(struct tile *tile, uint32_t bits)
{
    uint32_t changed = bits ^ tile->reset_bits;
    tile->reset_bits = bits;
    for (enum hart_id id = 0; id < HART_COUNT; id++) {
        if (changed & bits & wiring[id].reset_bit)
            halt_hart(tile, id);
        else if (changed & wiring[id].reset_bit)
            start_hart(tile, id);
        changed &= ~wiring[id].reset_bit;
    }
    if (changed)
        stop(tile->sim, "a soft reset of core (%u, %u)'s coprocessor can leave its arithmetic wrong until a reboot",
             tile->x, tile->y);
}

void tile_write_register(struct tile *tile, uint32_t address, uint32_t value)
{
    if (address == SOFT_RESET) {
        set_reset_bits(tile, value);
        return;
    }
    if (address == COMPUTE_ENTRY_OVERRIDES || address == NC_ENTRY_OVERRIDE) {
        uint32_t first = address == NC_ENTRY_OVERRIDE ? HART_NC : HART_T0;
        uint32_t mask = (address == NC_ENTRY_OVERRIDE ? 1U : 7U) << first;
        tile->entry_overrides = (tile->entry_overrides & ~mask) | (value << first & mask);
        return;
    }
    for (enum hart_id id = HART_T0; id < HART_COUNT; id++) {
        if (address == wiring[id].entry_register) {
            tile->entries[id] = value;
            return;
        }
    }
    if (!niu_write_from_host(tile, address, value))
        stop(tile->sim, "writing a core's register %#x is not simulated", address);
}

uint32_t tile_read_register(struct tile *tile, uint32_t address)
{
    if (address != SOFT_RESET)
        stop(tile->sim, "reading a core's register %#x is not simulated", address);
    return tile->reset_bits;
}
