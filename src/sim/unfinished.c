/* The coprocessor's hazards. A unit's work counts as unfinished until the program has waited for it, so a missing wait
 * is found even where the timing would have hidden it. */
#include "sim/units.h"

enum { MATRIX_TO_VECTOR_GAP = 3 }; /* instructions (BlackholeA0/TensixTile/TensixCoprocessor/SFPLOAD) */

const char *const unit_names[UNIT_COUNT] = {
    [UNPACKER_A] = "first unpacker", [UNPACKER_B] = "second unpacker", [PACKER] = "packer",
    [MATRIX] = "matrix unit",        [VECTOR] = "vector unit",         [SCALAR] = "scalar unit",
};

void unit_begin(struct tile *tile, struct thread *thread, enum unit_id unit, cycle done)
{
    thread->done[unit] = MAX(thread->done[unit], done);
    tile->coprocessor.units[unit].user = thread;
    HAZARD_IF(tile->sim, unit != SCALAR && opcode_of(thread->previous) == WRCFG,
              "the %s starts right after a configuration write, which takes two cycles", unit_names[unit]);
}

static bool is_arithmetic(enum unit_id unit)
{
    return unit == MATRIX || unit == VECTOR;
}

/* On one thread the matrix and vector units keep their order, but for the gap that this checks. */
static void check_gap(struct tile *tile, const struct thread *thread, uint32_t block)
{
    if (thread->executed - tile->coprocessor.matrix_wrote_at[block] <= MATRIX_TO_VECTOR_GAP)
        stop(tile->sim, "SFPLOAD reads rows of Dst within %d instructions of the matrix unit's write to them",
             MATRIX_TO_VECTOR_GAP);
}

void unit_use_dst(struct tile *tile, struct thread *thread, enum unit_id unit, uint32_t first_row, uint32_t rows,
                  enum access access)
{
    struct coprocessor *coprocessor = &tile->coprocessor;
    if (first_row + rows > DST_ROWS)
        stop(tile->sim, "the %s reaches row %u of Dst, which has %d", unit_names[unit], first_row + rows - 1, DST_ROWS);
    if (!tile->sim->options.check_hazards)
        return;
    uint32_t first = first_row / DST_BLOCK_ROWS;
    uint64_t blocks = UINT64_MAX >> (64 - (DIV_UP(first_row + rows, DST_BLOCK_ROWS) - first)) << first;
    for (enum unit_id id = 0; id < UNIT_COUNT; id++) {
        const struct unit *other = &coprocessor->units[id];
        if (id == unit || !(blocks & (other->dst_writes | (access == WRITING ? other->dst_reads : 0))))
            continue;
        if (other->user != thread || !is_arithmetic(id) || !is_arithmetic(unit))
            stop(tile->sim, "the %s uses Dst from row %u while the %s may still be at work there", unit_names[unit],
                 first_row, unit_names[id]);
        if (id == MATRIX && access == READING)
            check_gap(tile, thread, first);
    }
    if (blocks & (thread->unheard.writes | (access == WRITING ? thread->unheard.reads : 0)))
        stop(tile->sim, "the %s uses Dst from row %u, but no semaphore puts that after another thread's work there",
             unit_names[unit], first_row);
    if (access == READING && blocks & ~coprocessor->dst_written)
        stop(tile->sim, "the %s reads Dst from row %u, which still holds garbage", unit_names[unit], first_row);
    *(access == READING ? &coprocessor->units[unit].dst_reads : &coprocessor->units[unit].dst_writes) |= blocks;
    coprocessor->dst_written |= access == WRITING ? blocks : 0;
    if (unit == MATRIX)
        coprocessor->matrix_wrote_at[first] = thread->executed;
}

static enum access l1_access_of(enum unit_id unit)
{
    return unit == PACKER ? WRITING : READING;
}

void unit_use_l1(struct tile *tile, enum unit_id unit, uint32_t address, uint32_t bytes, int bank)
{
    if (!tile->sim->options.check_hazards)
        return;
    struct unit *state = &tile->coprocessor.units[unit];
    l1_hold_for_unit(tile, address, bytes, l1_access_of(unit));
    struct hold *last = &state->holds[MAX(state->n_holds, 1) - 1];
    if (state->n_holds > 0 && last->bank == bank && last->address + last->bytes == address) {
        last->bytes += bytes;
        return;
    }
    if (state->n_holds == MOST_HOLDS)
        stop(tile->sim, "the %s has over %d runs of L1 that nothing has waited for", unit_names[unit], MOST_HOLDS);
    state->holds[state->n_holds++] = (struct hold){address, bytes, bank};
}

static void add_unheard(struct unheard *unheard, const struct unit *unit)
{
    unheard->reads |= unit->dst_reads;
    unheard->writes |= unit->dst_writes;
}

static void note_unheard(struct coprocessor *coprocessor, const struct unit *unit)
{
    for (struct thread *thread = coprocessor->threads; thread < coprocessor->threads + THREADS; thread++)
        if (thread != unit->user)
            add_unheard(&thread->unheard, unit);
    for (uint32_t semaphore = 0; semaphore < SEMAPHORES; semaphore++)
        add_unheard(&coprocessor->semaphores[semaphore].unheard, unit);
}

void unit_finish(struct tile *tile, const struct thread *thread, enum unit_id unit)
{
    struct unit *state = &tile->coprocessor.units[unit];
    if (state->user != thread)
        return;
    for (const struct hold *hold = state->holds; hold < state->holds + state->n_holds; hold++)
        l1_release_from_unit(tile, hold->address, hold->bytes, l1_access_of(unit));
    if (state->dst_reads | state->dst_writes)
        note_unheard(&tile->coprocessor, state);
    state->user = NULL;
    state->n_holds = 0;
    state->dst_reads = state->dst_writes = 0;
}

void unit_finish_bank(struct tile *tile, enum unit_id unit, int bank)
{
    struct unit *state = &tile->coprocessor.units[unit];
    uint32_t kept = 0;
    for (const struct hold *hold = state->holds; hold < state->holds + state->n_holds; hold++) {
        if (hold->bank == bank)
            l1_release_from_unit(tile, hold->address, hold->bytes, READING);
        else
            state->holds[kept++] = *hold;
    }
    state->n_holds = kept;
}
