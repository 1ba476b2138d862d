/* Putting stages into phases, each in the earliest that the memory it touches allows. */
#pragma once

#include "base/arena.h"
#include "cuda/protocol/stage.h"

struct phase_range {
    uint32_t first, end;
};

/* Starts zeroed. */
struct schedule {
    struct arena arena;
    struct phase *phases;
    uint32_t n_phases, part_start;
    struct use *uses;
    size_t n_uses;
    bool is_out_of_memory;
};

void schedule_add(struct schedule *schedule, const struct stage *stage);

/* Later stages go into later phases. Returns the phases since the last call. */
struct phase_range schedule_end_part(struct schedule *schedule);

/* Has each of these phases fetch up to `step` more bytes of the matrices to come, at most `lead` ahead of their use. */
void schedule_prefetches(struct schedule *schedule, struct phase_range range, const uint8_t *matrices_end, size_t step,
                         size_t lead);
