#include "cpu/states.h"

#include <stdlib.h>

#include "base/error.h"

ingot_status states_create(struct states *states, const struct plan *plan, uint32_t slots,
                           uint64_t (*values_of)(const struct op *op), ingot_error *err)
{
    *states = (struct states){plan, .slots = slots, .offsets = calloc(plan->n_ops, sizeof *states->offsets)};
    if (!states->offsets)
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < plan->n_ops; i++) {
        states->offsets[i] = states->slot_values;
        states->slot_values += values_of(&plan->ops[i]);
    }
    TRY(region_reserve(&states->memory, (size_t)slots + 1, states->slot_values * sizeof(float), "the recurrent state",
                       err));
    region_prefer_huge_pages(&states->memory, 0);
    return INGOT_OK;
}

void states_destroy(struct states *states)
{
    region_release(&states->memory);
    free(states->offsets);
}
