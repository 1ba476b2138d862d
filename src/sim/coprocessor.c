/* The coprocessor's front end: each thread's queue, its wait gate, and the semaphores. */
#include <string.h>

#include "sim/units.h"

/* What a wait can hold back (BlackholeA0/TensixTile/TensixCoprocessor/STALLWAIT). */
enum {
    BLOCK_TRANSFERS = 1 << 0,
    BLOCK_SYNC = 1 << 1,
    BLOCK_PACKER = 1 << 2 | BLOCK_TRANSFERS,
    BLOCK_UNPACKERS = 1 << 3 | BLOCK_TRANSFERS,
    BLOCK_SCALAR = 1 << 5 | BLOCK_TRANSFERS,
    BLOCK_MATRIX = 1 << 6,
    BLOCK_CONFIG = 1 << 7,
    BLOCK_VECTOR = 1 << 8,
    BLOCK_ALL = 0x1FF,
};

enum {
    WAIT_CONDITIONS = BITS(0, 15),
    WAIT_BLOCKS = BITS(15, 9),

    SEMAPHORE_CHOICE = BITS(2, SEMAPHORES),
    SEMWAIT_CONDITIONS = BITS(0, 2),
    WHILE_ZERO = 1,
    SEMINIT_VALUE = BITS(16, 4),
    SEMINIT_MOST = BITS(20, 4),

    REPLAY_RECORDS = 1 << 0,
    REPLAY_OPTIONS = BITS(1, 3),
    REPLAY_COUNT = BITS(4, 20), /* and above it the start, which must be 0 */
};

static const struct {
    uint32_t condition, block;
} waits[UNIT_COUNT] = {
    [SCALAR] = {1 << 0, BLOCK_ALL},           [UNPACKER_A] = {1 << 1, BLOCK_UNPACKERS},
    [UNPACKER_B] = {1 << 2, BLOCK_UNPACKERS}, [PACKER] = {1 << 3, BLOCK_PACKER},
    [MATRIX] = {1 << 4, BLOCK_MATRIX},        [VECTOR] = {1 << 11, BLOCK_VECTOR},
};

static uint32_t blocks_of(uint32_t wait)
{
    return field(wait, WAIT_BLOCKS);
}

static struct semaphore *semaphore_of(struct tile *tile, uint32_t word)
{
    uint32_t selected = field(word, SEMAPHORE_CHOICE);
    require_form(tile, word, selected && !(selected & (selected - 1)));
    struct semaphore *semaphore = &tile->coprocessor.semaphores[__builtin_ctz(selected)];
    HAZARD_IF(tile->sim, !semaphore->initialised && opcode_of(word) != SEMINIT,
              "%s uses a semaphore that nothing has set up", instruction_name(word));
    return semaphore;
}

static bool execute_nothing(struct tile *tile, struct thread *thread, uint32_t word)
{
    (void)tile, (void)thread, (void)word;
    return true;
}

static bool execute_semaphore(struct tile *tile, struct thread *thread, uint32_t word)
{
    struct semaphore *semaphore = semaphore_of(tile, word);
    if (opcode_of(word) == SEMINIT) {
        *semaphore =
            (struct semaphore){true, field(word, SEMINIT_VALUE), field(word, SEMINIT_MOST), .unheard = thread->unheard};
        for (uint32_t i = 0; i < semaphore->value; i++)
            semaphore->posted[i] = thread->now;
    } else if (semaphore->value == (opcode_of(word) == SEMPOST ? semaphore->most : 0)) {
        stop(tile->sim, "%s takes a semaphore out of its range", instruction_name(word));
    } else if (opcode_of(word) == SEMPOST) {
        semaphore->posted[(semaphore->taken + semaphore->value++) % MOST_POSTS] = thread->now;
        pass_word(&thread->unheard, &semaphore->unheard);
    } else {
        semaphore->value--;
        semaphore->taken++;
    }
    tile->coprocessor.unblocked = true;
    return true;
}

static bool execute_wait(struct tile *tile, struct thread *thread, uint32_t word)
{
    uint32_t unknown =
        opcode_of(word) == STALLWAIT ? field(word, WAIT_CONDITIONS) : field(word, SEMWAIT_CONDITIONS) ^ WHILE_ZERO;
    for (enum unit_id unit = 0; opcode_of(word) == STALLWAIT && unit < UNIT_COUNT; unit++) {
        HAZARD_IF(tile->sim, word & waits[unit].condition && !(blocks_of(word) & waits[unit].block),
                  "STALLWAIT waits for the %s but does not block it, so it may never be idle", unit_names[unit]);
        unknown &= ~waits[unit].condition;
    }
    require_form(tile, word, !unknown && blocks_of(word) && field(word, WAIT_CONDITIONS));
    thread->wait = word;
    return true;
}

static bool pass_wait_gate(struct tile *tile, struct thread *thread)
{
    if (opcode_of(thread->wait) == SEMWAIT) {
        const struct semaphore *semaphore = semaphore_of(tile, thread->wait);
        if (semaphore->value == 0)
            return blocked(thread, "a semaphore");
        start_no_sooner(thread, semaphore->posted[semaphore->taken % MOST_POSTS] + 1);
        pass_word(&semaphore->unheard, &thread->unheard);
    } else {
        for (enum unit_id unit = 0; unit < UNIT_COUNT; unit++) {
            if (thread->wait & waits[unit].condition) {
                start_no_sooner(thread, thread->done[unit]);
                unit_finish(tile, thread, unit);
            }
        }
    }
    thread->now += WAIT_RELEASE_CYCLES;
    thread->wait = 0;
    return true;
}

static const struct instruction_kind {
    executor *execute;
    uint32_t held_by;
} kinds[256] = {
    [NOP] = {execute_nothing, 0},
    [MOVB2D] = {execute_broadcast, BLOCK_MATRIX},
    [MVMUL] = {execute_multiply, BLOCK_MATRIX},
    [SETRWC] = {execute_set_row_counters, BLOCK_MATRIX},
    [PACR] = {execute_pack, BLOCK_PACKER},
    [UNPACR] = {execute_unpack, BLOCK_UNPACKERS},
    [SETDMAREG] = {execute_set_scalar, BLOCK_SCALAR},
    [SETADC] = {execute_set_counters, BLOCK_TRANSFERS},
    [SETADCXY] = {execute_set_counters, BLOCK_TRANSFERS},
    [SETADCZW] = {execute_set_counters, BLOCK_TRANSFERS},
    [SETADCXX] = {execute_set_counters, BLOCK_TRANSFERS},
    [SFPLOAD... SFPARECIP] = {execute_vector, BLOCK_VECTOR},
    [STALLWAIT] = {execute_wait, BLOCK_ALL},
    [SEMINIT] = {execute_semaphore, BLOCK_SYNC},
    [SEMPOST] = {execute_semaphore, BLOCK_SYNC},
    [SEMGET] = {execute_semaphore, BLOCK_SYNC},
    [SEMWAIT] = {execute_wait, BLOCK_ALL},
    [WRCFG] = {execute_write_config, BLOCK_CONFIG},
    [SETC16] = {execute_write_thread_config, BLOCK_CONFIG},
};

void stop_at_form(struct tile *tile, uint32_t word)
{
    const char *name = instruction_name(word);
    stop(tile->sim, "%s (%08x) is not simulated", name ? name : "an unknown Tensix instruction", word);
}

static bool issue(struct tile *tile, struct thread *thread, uint32_t word)
{
    const struct instruction_kind *kind = &kinds[opcode_of(word)];
    require_form(tile, word, kind->execute);
    uint32_t blocks = blocks_of(thread->wait);
    if ((blocks & kind->held_by || blocks == BLOCK_ALL) && !pass_wait_gate(tile, thread))
        return false;
    if (!kind->execute(tile, thread, word))
        return false;
    thread->now++;
    thread->previous = word;
    return true;
}

/* From the start of the buffer only (WormholeB0 REPLAY). */
static bool replay(struct tile *tile, struct thread *thread, uint32_t word)
{
    uint32_t count = field(word, REPLAY_COUNT);
    require_form(tile, word, count - 1 < REPLAY_SLOTS && field(word, REPLAY_OPTIONS) == 0);
    if (word & REPLAY_RECORDS) {
        thread->recorded = 0;
        thread->to_record = count;
        return true;
    }
    if (count > thread->recorded)
        stop(tile->sim, "REPLAY plays %u instructions, of which only %u were recorded", count, thread->recorded);
    for (; thread->replayed < count; thread->replayed++)
        if (!issue(tile, thread, thread->replay[thread->replayed]))
            return false;
    thread->replayed = 0;
    return true;
}

static void record(struct tile *tile, struct thread *thread, const struct slot *slot)
{
    HAZARD_IF(tile->sim, slot->is_in_line, "it records an instruction from its code, where neighbours may be fused");
    thread->replay[thread->recorded++] = slot->word;
    thread->to_record--;
    thread->now++;
}

static bool execute(struct tile *tile, struct thread *thread, struct slot *slot)
{
    tile->sim->actor.pc = slot->pc;
    start_no_sooner(thread, slot->time + INSTRUCTION_PATH_CYCLES);
    if (thread->to_record > 0)
        record(tile, thread, slot);
    else if (!(opcode_of(slot->word) == REPLAY ? replay : issue)(tile, thread, slot->word))
        return false;
    slot->time = thread->now - 1;
    thread->executed++;
    return true;
}

static void advance(struct tile *tile, uint32_t index)
{
    struct thread *thread = &tile->coprocessor.threads[index];
    struct hart *hart = &tile->harts[HART_T0 + index];
    tile->sim->actor.hart = hart->id;
    while (thread->executed != thread->pushed && execute(tile, thread, &thread->queue[thread->executed % QUEUE_SLOTS]))
        if (hart->state == HART_BLOCKED)
            hart_resume(tile, hart, hart->time);
}

bool thread_push(struct tile *tile, uint32_t index, struct slot slot, cycle *time)
{
    struct coprocessor *coprocessor = &tile->coprocessor;
    struct thread *thread = &coprocessor->threads[index];
    uint64_t waiting = thread->pushed - thread->executed;
    if (waiting == INSTRUCTION_QUEUE_ENTRIES)
        return false;
    *time = MAX(*time, thread->queue[(thread->pushed - INSTRUCTION_QUEUE_ENTRIES) % QUEUE_SLOTS].time);
    slot.time = *time;
    thread->queue[thread->pushed++ % QUEUE_SLOTS] = slot;
    if (waiting > 0)
        return true;
    advance(tile, index);
    while (coprocessor->unblocked) {
        coprocessor->unblocked = false;
        for (uint32_t other = 0; other < THREADS; other++)
            advance(tile, other);
        tile->sim->actor.hart = HART_T0 + index;
    }
    return true;
}

bool thread_drain(struct tile *tile, uint32_t index, cycle *time)
{
    struct thread *thread = &tile->coprocessor.threads[index];
    if (thread->executed != thread->pushed)
        return false;
    *time = MAX(*time, thread->now);
    for (enum unit_id unit = 0; unit < UNIT_COUNT; unit++) {
        *time = MAX(*time, thread->done[unit]);
        unit_finish(tile, thread, unit);
    }
    l1_note_drain(tile);
    /* The processor can now tell the others through L1, which is not followed. */
    for (uint32_t other = 0; other < THREADS; other++)
        pass_word(&thread->unheard, &tile->coprocessor.threads[other].unheard);
    return true;
}

/* With checks, whatever a program could have left behind is garbage, and to use it is reported where that can be told.
 * Without, it is zero and counts as set. */
void coprocessor_power_on(struct tile *tile)
{
    struct sim *sim = tile->sim;
    struct coprocessor *coprocessor = &tile->coprocessor;
    bool is_clean = !sim->options.check_hazards;
    memset(coprocessor->config_written, is_clean, sizeof coprocessor->config_written);
    fill_with_garbage(sim, coprocessor->config, sizeof coprocessor->config);
    fill_with_garbage(sim, coprocessor->dst, sizeof coprocessor->dst);
    fill_with_garbage(sim, coprocessor->vectors, sizeof coprocessor->vectors);
    for (uint32_t source = 0; source < 2; source++)
        fill_with_garbage(sim, coprocessor->sources[source].rows, sizeof coprocessor->sources[source].rows);
    for (struct thread *thread = coprocessor->threads; thread < coprocessor->threads + THREADS; thread++) {
        thread->config_written = is_clean ? UINT64_MAX : 0;
        fill_with_garbage(sim, thread->config, sizeof thread->config);
        fill_with_garbage(sim, thread->scalars, sizeof thread->scalars);
        fill_with_garbage(sim, thread->counters, sizeof thread->counters);
    }
    coprocessor->lanes_can_be_masked = true;
    coprocessor->lane_flags = is_clean ? UINT32_MAX : (uint32_t)next_random(sim);
    for (uint32_t lane = 0; lane < LANES; lane++) {
        coprocessor->vectors[ZERO_VECTOR][lane] = 0;
        coprocessor->vectors[ONE_VECTOR][lane] = bits_of_float(1);
    }
}
