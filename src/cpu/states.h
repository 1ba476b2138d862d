/* The slots of a plan's recurrent state, in host memory. */
#pragma once

#include <string.h>

#include "cpu/activations.h"

struct states {
    const struct plan *plan;
    struct region memory; /* floats [slots][slot_values] */
    size_t slot_values;
    size_t *offsets; /* [op]: where its state starts within a slot */
};

ingot_status states_create(struct states *states, const struct plan *plan, uint32_t slots, ingot_error *err);
void states_destroy(struct states *states);

/* An op's part of a slot; NULL for NO_SLOT. */
static inline float *states_at(const struct states *states, const struct op *op, uint32_t slot)
{
    if (slot == NO_SLOT)
        return NULL;
    return (float *)states->memory.data + slot * states->slot_values + states->offsets[op - states->plan->ops];
}

/* `from` may be NULL, for zeros. */
static inline void states_copy(float *to, const float *from, size_t bytes)
{
    if (from)
        memcpy(to, from, bytes);
    else
        memset(to, 0, bytes);
}

static inline bool starts_sequence(const struct row *rows, uint32_t row)
{
    return row == 0 || rows[row].blocks != rows[row - 1].blocks;
}
