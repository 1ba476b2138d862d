#include "cuda/schedule.h"

/* An allocation, and the first phases in which it may next be read and written. */
struct use {
    const void *memory;
    uint32_t readable, writable;
};

enum { MOST_TOUCHED = 4 };

/* A route's counter goes with its companies, and attention's counters with its partial sums. */
struct touched {
    const void *read[MOST_TOUCHED], *written[MOST_TOUCHED];
};

static struct touched touched_by(const struct stage *stage)
{
    struct touched touched = {{stage->operand.a, stage->operand.b}, {stage->result.out}};
    const void **read = &touched.read[2], **written = &touched.written[1];
    if (stage->result.addend)
        *read++ = stage->result.addend;
    switch (stage->kind) {
    case STAGE_MATMUL:
        *read = stage->experts.companies;
        break;
    case STAGE_WIDE_MATMUL:
        *read = stage->matrix.tiles;
        break;
    case STAGE_HEADS:
        *written = stage->heads.keys ? stage->heads.keys : stage->heads.values;
        break;
    case STAGE_ATTENTION:
        read[0] = stage->heads.keys, read[1] = stage->heads.values, *written = stage->heads.partials;
        break;
    case STAGE_DELTA_RULE:
        *read = stage->recurrence.strengths;
        break;
    case STAGE_ROUTE:
        *written = stage->experts.companies;
        break;
    case STAGE_SIFT:
        *read = stage->sieve.keys, *written = stage->sieve.kept;
        break;
    default:
        break;
    }
    return touched;
}

/* `spare` stands in for no memory, and for a record that there was no room for. */
static struct use *use_of(struct schedule *schedule, const void *memory, struct use *spare)
{
    for (size_t i = 0; i < schedule->n_uses; i++)
        if (schedule->uses[i].memory == memory)
            return &schedule->uses[i];
    *spare = (struct use){0};
    struct use *grown = memory ? arena_grow(&schedule->arena, schedule->uses, schedule->n_uses, sizeof *grown) : NULL;
    schedule->is_out_of_memory |= memory && !grown;
    if (!grown)
        return spare;
    schedule->uses = grown;
    grown[schedule->n_uses] = (struct use){.memory = memory};
    return &grown[schedule->n_uses++];
}

static struct phase *phase_with_room(struct schedule *schedule, uint32_t earliest)
{
    for (uint32_t i = earliest; i < schedule->n_phases; i++)
        if (schedule->phases[i].n_stages < PHASE_STAGES)
            return &schedule->phases[i];
    struct phase *grown = arena_grow(&schedule->arena, schedule->phases, schedule->n_phases, sizeof *grown);
    if (!grown)
        return NULL;
    schedule->phases = grown;
    grown[schedule->n_phases] = (struct phase){0};
    return &grown[schedule->n_phases++];
}

void schedule_add(struct schedule *schedule, const struct stage *stage)
{
    struct touched touched = touched_by(stage);
    struct use spare;
    uint32_t earliest = schedule->part_start;
    for (size_t i = 0; i < MOST_TOUCHED; i++) {
        uint32_t readable = use_of(schedule, touched.read[i], &spare)->readable;
        uint32_t writable = use_of(schedule, touched.written[i], &spare)->writable;
        earliest = MAX(earliest, MAX(readable, writable));
    }
    struct phase *phase = phase_with_room(schedule, earliest);
    if (!phase) {
        schedule->is_out_of_memory = true;
        return;
    }
    phase->stages[phase->n_stages++] = *stage;
    uint32_t next = (uint32_t)(phase - schedule->phases) + 1;
    for (size_t i = 0; i < MOST_TOUCHED; i++) {
        struct use *use = use_of(schedule, touched.read[i], &spare);
        use->writable = MAX(use->writable, next);
        use = use_of(schedule, touched.written[i], &spare);
        use->readable = use->writable = next;
    }
}

struct phase_range schedule_end_part(struct schedule *schedule)
{
    struct phase_range part = {schedule->part_start, schedule->n_phases};
    schedule->part_start = schedule->n_phases;
    return part;
}

static const uint8_t *next_matrix(const struct phase *phase, const struct phase *end)
{
    for (; phase < end; phase++)
        for (const struct stage *stage = phase->stages; stage < phase->stages + phase->n_stages; stage++)
            if (stage->kind == STAGE_MATMUL && !stage->experts.companies)
                return stage->matrix.tiles;
    return NULL;
}

void schedule_prefetches(struct schedule *schedule, struct phase_range range, const uint8_t *matrices_end, size_t step,
                         size_t lead)
{
    const uint8_t *fetched = NULL;
    for (uint32_t i = range.first; i < range.end; i++) {
        struct phase *phase = &schedule->phases[i];
        const uint8_t *next = next_matrix(phase, schedule->phases + range.end);
        if (!next)
            return;
        size_t ahead = fetched && fetched > next && fetched <= next + lead ? fetched - next : 0;
        phase->upcoming = next + ahead;
        phase->upcoming_bytes = (uint32_t)MIN(MIN(step, lead - ahead), (size_t)(matrices_end - phase->upcoming));
        fetched = phase->upcoming + phase->upcoming_bytes;
    }
}
