/* Drawing a token from logits through top-k, top-p, min-p and the temperature. The vocabulary is scanned, never sorted.
 */
#pragma once

#include "cpu/kernels/kernels.h"

struct candidate {
    uint32_t token;
    float logit;
    float weight; /* what the current stage counts it as */
};

struct filters {
    ingot_sampler_options options;
    uint64_t random;
    uint32_t vocabulary;
    const struct kernels *kernels;
    struct candidate *candidates; /* [vocabulary]: scratch */
};

uint32_t filters_pick(struct filters *filters, const float *logits);

/* How many of the greatest logits decide the draw, or UINT32_MAX for all; and the same draw from those alone. */
uint32_t filters_top_k(const struct filters *filters);
uint32_t filters_pick_top(struct filters *filters, const struct top_logit *top, uint32_t count);

void filters_find_logprobs(struct filters *filters, const float *logits, uint32_t token, ingot_logprobs *logprobs);
