/* The work of routed experts. The rows that picked an expert are brought together, so that a step reads its weights
 * once and multiplies them as any matmul would. */
#pragma once

#include "cpu/program.h"
#include "cpu/scalars.h"

ingot_status picks_create(struct program *program, const struct plan *plan, uint32_t rows, ingot_error *err);
void picks_destroy(struct picks *picks);

extern const struct work group_work;   /* first: the routes into the program's picks */
extern const struct work gather_work;  /* then each pick's input to its place */
extern const struct work experts_work; /* then the products */
extern const struct work mix_work;     /* last, from experts: each row's products, by their shares */

/* Each expert is padded to whole strips. */
static inline uint32_t expert_strips(const struct op *op)
{
    return DIV_UP(expert_outputs(op), STRIP);
}
