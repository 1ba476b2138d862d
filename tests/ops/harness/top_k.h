/* A device's top k must be the top of its own whole rows of logits. */
#pragma once

#include "ops/harness/trial.h"

void assert_top_k_agrees(struct trial *trial, const struct row *rows, uint32_t n_rows);

/* Loads a plan of its own, with rows of ties, zeros, infinities and NaNs. */
void try_top_k_on_odd_logits(struct trial *trial, uint32_t width);
