/* The step record: all that changes from one step to the next. The hub fetches it and hands it to every core. */
#pragma once

#include "tensix/protocol/descriptor.h"
#include "tensix/protocol/mailbox.h"

enum { CACHE_BLOCK_POSITIONS = 64 };

struct record_row {
    uint32_t token, position;
    uint32_t table; /* where its sequence's block table starts in `tables` */
};

struct step_record {
    uint32_t n_rows;
    uint32_t logit_rows; /* bit r: row r wants logits */
    struct record_row rows[TILE_SIDE];
    uint32_t tables[];
};

static inline enum refusal step_record_check(const struct step_record *record, uint32_t bytes)
{
    REQUIRE(bytes >= sizeof *record, REFUSED_WINDOW);
    REQUIRE(record->n_rows > 0, REFUSED_EMPTY);
    REQUIRE(record->n_rows <= TILE_SIDE && record->logit_rows >> (record->n_rows - 1) <= 1, REFUSED_ROWS);
    uint32_t entries = (bytes - (uint32_t)sizeof *record) / sizeof record->tables[0];
    for (uint32_t i = 0; i < record->n_rows; i++) {
        const struct record_row *row = &record->rows[i];
        REQUIRE(row->table < entries && row->position / CACHE_BLOCK_POSITIONS < entries - row->table, REFUSED_WINDOW);
    }
    return ACCEPTED;
}

/* The rows that a descriptor works on in this step. */
static inline struct job step_job(const struct step_record *record, const struct descriptor *descriptor)
{
    uint32_t first = 0;
    uint32_t end = record->n_rows;
    if (descriptor->flags & FLAG_HEAD) {
        uint32_t wanted = record->logit_rows;
        first = wanted ? (uint32_t)__builtin_ctz(wanted) / STRIP_ROWS * STRIP_ROWS : 0;
        end = wanted ? TILE_SIDE - (uint32_t)__builtin_clz(wanted) : 0;
    }
    return (struct job){
        .first_strip = first / STRIP_ROWS,
        .strips = DIV_UP(end - first, STRIP_ROWS),
        .quads = DIV_UP(end - first, QUAD_ROWS),
    };
}
