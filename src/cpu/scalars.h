/* The parts of ops that are too small to gain from vectors, so that `ref` and `cpu` share them. */
#pragma once

#include <math.h>

#include "model/plan.h"

static inline float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

/* log(1 + e^x), without overflow. */
static inline float softplus(float x)
{
    return fmaxf(x, 0) + log1pf(expf(-fabsf(x)));
}

static inline uint32_t delta_key_head(const struct delta_rule *rule, uint32_t value_head)
{
    return rule->is_tiled ? value_head % rule->key_heads : value_head / (rule->value_heads / rule->key_heads);
}

static inline uint32_t expert_outputs(const struct op *op)
{
    return op->weight->rows / op->routing->experts;
}

/* Whatever the logits, NaN too, the experts are valid and all differ. */
static inline void find_route(const struct routing *routing, const float *logits, float *route)
{
    float *experts = route, *shares = route + routing->used;
    for (uint32_t expert = 0; expert < routing->experts; expert++) { /* an insertion sort that keeps only the first */
        uint32_t place = MIN(expert, routing->used);
        for (; place > 0 && logits[expert] > logits[(uint32_t)experts[place - 1]]; place--)
            if (place < routing->used)
                experts[place] = experts[place - 1];
        if (place < routing->used)
            experts[place] = (float)expert;
    }
    float greatest = logits[(uint32_t)experts[0]], sum = 0;
    for (uint32_t i = 0; i < (routing->renormalises ? routing->used : routing->experts); i++)
        sum += expf(logits[routing->renormalises ? (uint32_t)experts[i] : i] - greatest);
    for (uint32_t i = 0; i < routing->used; i++)
        shares[i] = expf(logits[(uint32_t)experts[i]] - greatest) / sum;
}
