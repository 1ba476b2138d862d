/* An interpreter of any plan in fp64. It shares no arithmetic with the library, not even the decoding of weights. */
#pragma once

#include "model/backend.h"
#include "ops/harness/sketch.h"

struct oracle *oracle_create(struct sketch *sketch, const struct capacity *capacity); /* the sketch owns it */
void oracle_write_block(struct oracle *oracle, uint32_t cache, uint32_t block, const float *keys, const float *values);

/* Runs the whole plan on one row, and returns its logits, which last until the next call. `is_first` says that
 * it starts its sequence's rows in the step. */
const double *oracle_run_row(struct oracle *oracle, const struct row *row, bool is_first);
