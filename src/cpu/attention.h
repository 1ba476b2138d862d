/* The work of the cache. A context is taken in spans at fixed positions, and their softmaxes are merged in order, so
 * the bits are the same whether one thread takes them all or each has its own. */
#pragma once

#include "cpu/program.h"

extern const struct work append_work, attention_work;

ingot_status attention_create(struct attention_scratch *scratch, const struct plan *plan,
                              const struct capacity *capacity, uint32_t threads, ingot_error *err);
void attention_destroy(struct attention_scratch *scratch);

/* Decides whether the step's contexts are split over the threads. */
void attention_begin_step(struct attention_scratch *scratch, const struct step *step);
