/* What checking a draft costs on a device, learnt from its clock, and so how long a draft is worth it. */
#pragma once

#include <stdint.h>

enum { MAX_DRAFT = 15 }; /* past this, even a guess that holds nine times in ten has little left to give */

struct draft_cost {
    uint32_t free_rows;
    double plain_seconds;     /* of a step without a draft; 0 until there has been one */
    uint32_t drafts_in_a_row; /* since then */
    double shares[MAX_DRAFT]; /* what each token of a draft adds to a step, as a share of a plain one */
};

void draft_cost_init(struct draft_cost *cost, uint32_t free_rows);

/* For when the depth has changed, and with it the time of a step. The next is a plain one. */
void draft_cost_retime(struct draft_cost *cost);

/* How many of `count` guesses to check, for the most tokens a second. `odds[i]` is guess `i`'s chance to be kept. */
uint32_t draft_cost_best_length(const struct draft_cost *cost, const float *odds, uint32_t count);

/* A step that checked `length` guesses took `seconds`. */
void draft_cost_learn(struct draft_cost *cost, uint32_t length, double seconds);
