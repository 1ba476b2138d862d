/* The card's top k is the top of its whole rows of logits. */
#include "ops/harness/top_k.h"

#include <stdlib.h>

#include "tensix/fixture.h"

static const uint32_t blocks[] = {1, 0};

static void test_chosen_logits(void **state)
{
    static const uint32_t widths[] = {1, 5, 45, 1000, 2 * MAX_CORES * TILE_SIDE + 77};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        try_top_k_on_odd_logits(renew_trial(state), widths[i]);
}

/* A product need not start on the first core. The step is narrow, then wide, then in pieces. */
static void test_a_product(void **state)
{
    struct trial *trial = *state;
    struct sketch *sketch = &trial->sketch;
    int x = project(sketch, WEIGHT_BF16, random_input(sketch, 50, 32), 96);
    sketch_start_head(sketch);
    project(sketch, WEIGHT_Q8_0, x, 333);
    trial_load(trial, (struct capacity){.rows = 70, .sequences = 1, .context = 128, .blocks = 2});
    assert_top_k_agrees(trial, trial_rows(trial, blocks, 0, 1), 1);
    assert_top_k_agrees(trial, thin_logits(trial, trial_rows(trial, blocks, 0, 70), 70, 5), 70);
    assert_top_k_agrees(trial, trial_rows(trial, blocks, 0, 35), 35);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {ON_GRID(test_chosen_logits), ON_GRID(test_a_product)};
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
