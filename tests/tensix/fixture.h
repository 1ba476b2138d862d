/* What the tests that run kernels share. */
#pragma once

#include "ops/harness/trial.h"
#include "tensix/device.h"
#include "testing.h"

enum { EXIT_SKIPPED = 77 };

/* From a program's arguments: `sim`, `sim:p100` or `ttsim`, and perhaps a pattern for the tests' names. False, and
 * says so, if that simulator is not here.
 * On ttsim each trial runs on sim as well, and fails unless the two give the same bits. */
bool choose_simulator(int argc, char **argv);

/* cmocka's set-up and tear-down; the state is the trial. */
int trial_on_grid(void **state);
int trial_on_one_core(void **state);
int end_trial(void **state);

#define ON_GRID(test) cmocka_unit_test_setup_teardown(test, trial_on_grid, end_trial)
#define ON_ONE_CORE(test) cmocka_unit_test_setup_teardown(test, trial_on_one_core, end_trial)

/* Replaces the trial with an empty one on the grid. */
struct trial *renew_trial(void **state);

static inline struct tensix *tensix_of(const struct trial *trial)
{
    return (struct tensix *)trial->device;
}

/* One sequence's rows as one wide step, with as many logits as that can give. */
void run_wide(struct trial *trial, const uint32_t *blocks, uint32_t start, uint32_t count);

int random_input(struct sketch *sketch, uint32_t tokens, uint32_t width);

/* Random weights that keep a value's size. */
int project(struct sketch *sketch, enum weight_type type, int in, uint32_t outputs);
int add_norm(struct sketch *sketch, int in);

/* A Llama with heads of 64, three for each of two KV heads. */
enum { SMALL_VOCABULARY = 50 };
void sketch_small_model(struct sketch *sketch, uint32_t layers, uint32_t width, uint32_t inner_width);

/* The same, with a gated delta net and gated attention as Qwen3.5 has them; with `experts`, also in the head. */
void sketch_small_hybrid(struct sketch *sketch, bool experts);
