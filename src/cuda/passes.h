/* Running a step as launches of the kernel. Decoding and checking drafts take one. */
#pragma once

#include "cuda/program.h"

struct passes {
    const struct storage *storage;
    const struct program *program;
    struct phase *phases;           /* on the GPU */
    uint32_t *record, *sent_record; /* a pass's counters, rows, sequences and tables: on the host, and on the GPU */
};

/* `record` belongs to the storage's arena. */
ingot_status passes_reserve(struct passes *passes, struct storage *storage, const struct program *program,
                            const struct capacity *capacity, ingot_error *err);

/* `handle` may be NULL. */
ingot_status passes_run(const struct passes *passes, const struct step *step, span_handler *handle, void *context,
                        ingot_error *err);
