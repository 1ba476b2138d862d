/* A processor's loads and stores: its own RAM, L1 through its incoherent cache, and registers. */
#include <string.h>

#include "sim/chip.h"

#define LOCAL_RAM 0xFFB00000U
#define WALL_CLOCK 0xFFB121F0U
#define INSTRUCTION_BUFFER 0xFFE40000U
#define COPROCESSOR_DONE 0xFFE80004U

static bool is_compute(const struct hart *hart)
{
    return hart->id != HART_B && hart->id != HART_NC;
}

static bool is_local(const struct hart *hart, uint32_t address)
{
    return address - LOCAL_RAM < (is_compute(hart) ? MOST_LOCAL_RAM / 2 : MOST_LOCAL_RAM);
}

static bool has_turn(const struct tile *tile, const struct hart *hart)
{
    return hart->time <= tile->turn_ends;
}

static bool block(struct hart *hart)
{
    hart->state = HART_BLOCKED;
    return false;
}

static void check_alignment(struct tile *tile, uint32_t address, uint32_t bytes)
{
    if (address & (bytes - 1))
        stop(tile->sim, "an access of %u bytes at %#x is not aligned", bytes, address);
}

static uint32_t mask_of(uint32_t address, uint32_t bytes)
{
    return UINT32_MAX >> (32 - 8 * bytes) << address % 4 * 8;
}

static uint32_t part_of(uint32_t word, uint32_t address, uint32_t bytes)
{
    return (word & mask_of(address, bytes)) >> address % 4 * 8;
}

static uint32_t with_part(uint32_t word, uint32_t address, uint32_t bytes, uint32_t value)
{
    return word ^ ((word ^ value << address % 4 * 8) & mask_of(address, bytes));
}

static uint32_t *word_in(uint8_t *memory, uint32_t offset)
{
    return (uint32_t *)(memory + (offset & ~3U));
}

/* ---- L1 ---- */

static struct data_line *cached_line(struct hart *hart, uint32_t address)
{
    for (struct data_line *line = hart->data_cache; line < hart->data_cache + DATA_CACHE_LINES; line++)
        if (line->number == address / LINE_BYTES + 1)
            return line;
    return NULL;
}

static struct data_line *fill_line(struct tile *tile, struct hart *hart, uint32_t address)
{
    HAZARD_IF(tile->sim, tile->shadow && !tile->shadow->written[address / LINE_BYTES],
              "it reads L1 at %#x, which nothing has written", address);
    /* L1 keeps one processor's requests in order, so its stores have now arrived, if they had left its queue. */
    if (hart->has_fenced || address / 4 == hart->last_store / 4)
        hart->n_unsettled = 0;
    struct data_line *line = &hart->data_cache[hart->next_victim++ % DATA_CACHE_LINES];
    line->number = address / LINE_BYTES + 1;
    line->outdated = false;
    memcpy(line->words, tile->l1 + address / LINE_BYTES * LINE_BYTES, LINE_BYTES);
    hart->spin.refreshed = true;
    return line;
}

static bool load_l1(struct tile *tile, struct hart *hart, uint32_t address, uint32_t *word, cycle *ready)
{
    const struct data_line *line = cached_line(hart, address);
    if (!line && !has_turn(tile, hart))
        return false;
    if (tile->shadow)
        l1_check(tile, address & ~3U, sizeof *word, READING, "a load");
    *ready = hart->time + (line ? LOCAL_LOAD_CYCLES : L1_LOAD_CYCLES);
    if (!line)
        line = fill_line(tile, hart, address);
    HAZARD_IF(tile->sim, line->outdated, "it reads %#x from its data cache, which is stale there without a fence",
              address);
    *word = line->words[address / 4 % LINE_WORDS];
    spin_watch(hart, word_in(tile->l1, address), *word);
    return true;
}

static void store_l1(struct tile *tile, struct hart *hart, uint32_t address, uint32_t bytes, uint32_t value)
{
    l1_check(tile, address, bytes, WRITING, "a store");
    uint32_t *word = word_in(tile->l1, address);
    *word = with_part(*word, address, bytes, value);
    l1_note_write(tile, address, bytes);
    struct data_line *line = cached_line(hart, address);
    if (line)
        line->number = 0;

    bool joins_last = address / LINE_BYTES == hart->last_store / LINE_BYTES && hart->stores_done > hart->time;
    hart->stores_done = MAX(hart->stores_done, hart->time) + (joins_last ? 1 : L1_STORE_CYCLES);
    if (hart->stores_done > hart->time + STORE_QUEUE_ENTRIES * L1_STORE_CYCLES)
        hart->time = hart->stores_done - STORE_QUEUE_ENTRIES * L1_STORE_CYCLES;
    hart->unsettled[hart->n_unsettled++ % UNSETTLED_STORES] = hart->last_store = address;
    hart->has_fenced = false;
    wake_watchers(tile, hart->stores_done);
}

void hart_fence(struct hart *hart)
{
    hart->time = MAX(hart->time, MAX(hart->loads_done, hart->stores_done)) + FENCE_CYCLES - 1;
    hart->has_fenced = true;
    for (uint32_t line = 0; line < DATA_CACHE_LINES; line++)
        hart->data_cache[line].number = 0;
}

/* ---- Registers ---- */

static bool load_register(struct tile *tile, struct hart *hart, uint32_t address, uint32_t *word, cycle *ready)
{
    if (address == COPROCESSOR_DONE && is_compute(hart)) {
        cycle done = hart->time;
        if (!thread_drain(tile, hart->id - HART_T0, &done))
            return block(hart);
        /* Only an instruction that needs the value waits for it, but the processor's queue is short. */
        hart->time = done;
        *word = 0;
        *ready = done + DRAIN_LOAD_CYCLES;
        return true;
    }
    if (address == WALL_CLOCK) {
        hart->spin.disturbed = true;
        *word = (uint32_t)hart->time;
    } else if (address - NIU_REGISTERS < NOCS * NIU_STRIDE) {
        if (!has_turn(tile, hart))
            return false;
        hart->spin.refreshed = true;
        *word = niu_read(tile, hart, (address - NIU_REGISTERS) / NIU_STRIDE, address % NIU_STRIDE);
    } else {
        stop(tile->sim, "a load from %#x is not simulated", address);
    }
    *ready = hart->time + REGISTER_LOAD_CYCLES;
    return true;
}

bool hart_push(struct tile *tile, struct hart *hart, uint32_t word, bool is_in_line)
{
    if (!is_compute(hart))
        stop(tile->sim, "only T0, T1 and T2 may push a Tensix instruction, such as %08x", word);
    hart->spin.disturbed = true;
    return thread_push(tile, hart->id - HART_T0, (struct slot){word, hart->pc, is_in_line, 0}, &hart->time) ||
           block(hart);
}

static bool store_register(struct tile *tile, struct hart *hart, uint32_t address, uint32_t value)
{
    if (address == INSTRUCTION_BUFFER)
        return hart_push(tile, hart, value, false);
    if (address == COPROCESSOR_DONE && is_compute(hart))
        return true;
    if (address - NIU_REGISTERS >= NOCS * NIU_STRIDE)
        stop(tile->sim, "a store to %#x is not simulated", address);
    if (niu_starts_request(address % NIU_STRIDE) && !has_turn(tile, hart))
        return false;
    niu_write(tile, hart, (address - NIU_REGISTERS) / NIU_STRIDE, address % NIU_STRIDE, value);
    return true;
}

/* ---- By address ---- */

bool hart_load(struct tile *tile, struct hart *hart, uint32_t address, uint32_t bytes, uint32_t *value, cycle *ready)
{
    check_alignment(tile, address, bytes);
    uint32_t word;
    if (is_local(hart, address)) {
        word = *word_in(hart->ram, address - LOCAL_RAM);
        *ready = hart->time + LOCAL_LOAD_CYCLES;
    } else if (!(address < L1_SIZE ? load_l1 : load_register)(tile, hart, address, &word, ready)) {
        return false;
    }
    hart->loads_done = MAX(hart->loads_done, *ready);
    *value = part_of(word, address, bytes);
    return true;
}

bool hart_store(struct tile *tile, struct hart *hart, uint32_t address, uint32_t bytes, uint32_t value)
{
    check_alignment(tile, address, bytes);
    if (is_local(hart, address)) {
        uint32_t *word = word_in(hart->ram, address - LOCAL_RAM);
        uint32_t changed = with_part(*word, address, bytes, value);
        /* A weighted sum of the words: it is back where it was when they are. */
        uint64_t weight = (address / 4) * 0x9E3779B97F4A7C15;
        hart->ram_digest += ((uint64_t)changed - *word) * ((weight ^ weight >> 29) | 1);
        *word = changed;
        return true;
    }
    hart->spin.disturbed = true;
    if (address >= L1_SIZE)
        return store_register(tile, hart, address, value);
    if (!has_turn(tile, hart))
        return false;
    store_l1(tile, hart, address, bytes, value);
    return true;
}
