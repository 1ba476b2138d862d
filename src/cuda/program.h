/* A plan as the phases that the kernel walks. */
#pragma once

#include "cuda/schedule.h"
#include "cuda/storage.h"

/* The head is always narrow. It follows the narrow body, so that one launch can take both. */
struct program {
    struct schedule schedule;
    struct phase_range narrow_body, head, wide_body;
    const uint64_t *top_keys; /* [row][MOST_TOP_K], after a head that was asked for them */
};

/* Refuses by name what the kernel cannot run. */
ingot_status program_check(const struct plan *plan, ingot_error *err);

/* `program` starts zeroed. */
ingot_status program_write(struct program *program, const struct storage *storage, ingot_error *err);
void program_free(struct program *program);
