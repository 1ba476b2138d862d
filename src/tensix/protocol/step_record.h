/* The step record: all that changes from one step to the next. The hub fetches it and hands it to every core. */
#pragma once

#include <stddef.h>

#include "tensix/protocol/descriptor.h"
#include "tensix/protocol/mailbox.h"

enum {
    CACHE_BLOCK_POSITIONS = 64,
    MAX_RUNS = TILE_SIDE,
    MAX_PICKED = TILE_SIDE,
    MAX_STOPS = TILE_SIDE,
    MAX_TOP_K = 64
};

#define ZERO_STATE UINT32_MAX

/* One sequence's rows. */
struct run {
    uint32_t first_row, n_rows;
    uint32_t position; /* of the first */
    uint32_t table;    /* where its block table starts in the record's words */
    uint32_t slot;     /* with the state before the first, or ZERO_STATE */
};

/* A row after which its sequence's state is kept. */
struct stop {
    uint32_t row, slot;
};

struct step_record {
    uint32_t mode;
    uint32_t restarts; /* the weights that the cores have fetched ahead are not this step's */
    uint32_t n_rows, n_runs, n_picked, n_stops;
    uint32_t top_k;              /* 0 for whole rows of logits */
    uint16_t picked[MAX_PICKED]; /* the rows that want logits */
    struct run runs[MAX_RUNS];
    struct stop stops[MAX_STOPS];
    uint32_t words[]; /* each row's token, then the block tables */
};

static inline uint32_t most_rows(const struct crew *crew)
{
    return crew->teams * (crew->tile_bytes / TILE_ROW_BYTES);
}

/* Every team takes as many strips, so the last may have rows that are not there. */
static inline uint32_t team_strips(const struct crew *crew, uint32_t n_rows)
{
    return DIV_UP(n_rows, crew->teams * STRIP_ROWS);
}

static inline enum refusal step_record_check(const struct core_layout *core, const struct step_record *record,
                                             uint32_t bytes)
{
    REQUIRE(bytes >= sizeof *record, REFUSED_WINDOW);
    REQUIRE(record->mode < MODE_COUNT && core->modes[record->mode].n_phases > 0, REFUSED_FLAG);
    REQUIRE(record->n_rows > 0 && record->n_runs > 0, REFUSED_EMPTY);
    REQUIRE(record->n_rows <= most_rows(&core->crews[record->mode]) &&
                record->n_runs <= (record->mode == WIDE ? 1 : MAX_RUNS) &&
                record->n_picked <= most_rows(&core->crews[NARROW]) && record->n_stops <= MAX_STOPS &&
                record->top_k <= MAX_TOP_K,
            REFUSED_ROWS);
    uint32_t words = (bytes - (uint32_t)sizeof *record) / sizeof record->words[0];
    uint32_t rows = 0;
    for (const struct run *run = record->runs; run < record->runs + record->n_runs; rows += run++->n_rows) {
        REQUIRE(run->first_row == rows && run->n_rows - 1 < record->n_rows - rows, REFUSED_ROWS);
        REQUIRE(run->table >= record->n_rows && run->table < words && run->position <= INT32_MAX &&
                    (run->position + run->n_rows - 1) / CACHE_BLOCK_POSITIONS < words - run->table,
                REFUSED_WINDOW);
    }
    REQUIRE(rows == record->n_rows, REFUSED_ROWS);
    for (uint32_t i = 0; i < record->n_picked; i++)
        REQUIRE(record->picked[i] < rows, REFUSED_ROWS);
    for (uint32_t i = 0; i < record->n_stops; i++)
        REQUIRE(record->stops[i].row < rows, REFUSED_ROWS);
    return ACCEPTED;
}

static inline const struct run *run_of_row(const struct step_record *record, uint32_t row)
{
    const struct run *run = record->runs;
    while (row - run->first_row >= run->n_rows)
        run++;
    return run;
}

/* NULL if the state after a row is not kept. */
static inline const struct stop *stop_after(const struct step_record *record, uint32_t row)
{
    for (const struct stop *stop = record->stops; stop < record->stops + record->n_stops; stop++)
        if (stop->row == row)
            return stop;
    return NULL;
}
