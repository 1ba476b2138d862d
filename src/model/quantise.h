/* Quantising a model's matrices of floats as it is opened. */
#pragma once

#include "base/arena.h"
#include "model/model.h"

struct quantising {
    enum weight_type type;
    uint32_t threads;
    uint64_t free_memory; /* bytes */
};

/* "q8_0" or "q4_0", in either case. */
ingot_status quantised_type_named(const char *name, enum weight_type *type, ingot_error *err);

/* Points the plan at quantised copies, which last as long as the arena, and lists the plan's weights as the model's
 * tensors. A matrix stays as it is if its rows are not whole blocks, or if it is one of the small ones that steer. */
ingot_status quantise_matrices(struct arena *arena, struct model *model, struct quantising how, ingot_error *err);
