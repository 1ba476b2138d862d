/* The slots of a plan's recurrent state, in host memory. */
#pragma once

#include "cpu/activations.h"

struct states {
    const struct plan *plan;
    struct region memory; /* floats [slots + 1][slot_values]; the last is never written, and stands for NO_SLOT */
    uint32_t slots;
    size_t slot_values;
    size_t *offsets; /* [op]: where its state starts within a slot */
};

/* `values_of` is op_state_values, or more for a layout with padding. */
ingot_status states_create(struct states *states, const struct plan *plan, uint32_t slots,
                           uint64_t (*values_of)(const struct op *op), ingot_error *err);
void states_destroy(struct states *states);

/* An op's part of a slot. */
static inline float *states_at(const struct states *states, const struct op *op, uint32_t slot)
{
    size_t start = (slot == NO_SLOT ? states->slots : slot) * states->slot_values;
    return (float *)states->memory.data + start + states->offsets[op - states->plan->ops];
}
