/* Plans with state or experts, across the modes, pieces and restarts of whole steps. */
#include "tensix/fixture.h"

enum { TOKENS = 67, MOST_ROWS = 512, BLOCKS = 16, CONTEXT = BLOCKS * BLOCK_POSITIONS };

static const uint32_t blocks[BLOCKS] = {7, 2, 11, 0, 13, 4, 14, 1, 9, 6, 12, 3, 8, 10, 5, 15};

static void load(struct trial *trial, uint32_t rows)
{
    trial_load(trial, (struct capacity){rows, 2, CONTEXT, BLOCKS, .slots = 48});
}

static void run_with_logits(struct trial *trial, uint32_t start, uint32_t count, uint32_t logits)
{
    trial_run(trial, thin_logits(trial, trial_rows(trial, blocks, start, count), count, logits), count);
}

/* Each team's first rows need the last of the team before, and the state after a step may be in any team. */
static void test_wide_convolutions(void **state)
{
    static const uint32_t counts[] = {33, 65, 130, MOST_ROWS, 57};
    struct trial *trial = *state;
    struct sketch *sketch = &trial->sketch;
    sketch_convolution(sketch, NO_BUFFER, random_input(sketch, TOKENS, 803),
                       random_tensor(sketch, WEIGHT_F32, 4, 803, 1));
    load(trial, MOST_ROWS);
    for (uint32_t i = 0, position = 0; i < COUNT_OF(counts); position += counts[i++] + 2) {
        run_wide(trial, blocks, position, counts[i]);
        run_with_logits(trial, position + counts[i], 2, 2);
    }
}

/* Narrow and wide steps by turns, with and without logits. */
static void test_changes_of_mode(void **state)
{
    static const struct {
        uint32_t count, logits;
    } steps[] = {{1, 1}, {3, 0}, {70, 9}, {1, 1}, {1, 1}, {33, 0}, {11, 11}, {40, 1}, {2, 2}};
    for (int experts = 0; experts < 2; experts++) {
        struct trial *trial = renew_trial(state);
        sketch_small_hybrid(&trial->sketch, experts);
        load(trial, 70);
        for (uint32_t i = 0, position = 0; i < COUNT_OF(steps); position += steps[i++].count) {
            run_with_logits(trial, position, steps[i].count, steps[i].logits);
            assert_int_equal(tensix_of(trial)->mode, steps[i].count > TILE_SIDE && !experts ? WIDE : NARROW);
        }
    }
}

/* The card cuts these steps where a 33rd row wants logits or its state kept, and carries the state over by itself. */
static void test_a_run_in_pieces(void **state)
{
    struct trial *trial = *state;
    sketch_small_hybrid(&trial->sketch, false);
    load(trial, 140);
    run_with_logits(trial, 0, 140, 100);
    struct row *rows = thin_logits(trial, trial_rows(trial, blocks, 140, 80), 80, 3);
    for (uint32_t i = 0; i < 80; i += 2)
        rows[i].end_slot = ANY_SLOT;
    trial_run(trial, rows, 80);
    run_with_logits(trial, 140 + 71, 2, 2);
    run_with_logits(trial, 140 + 5, 2, 2);
    assert_int_equal(trial->n_steps, 4);
}

static void assert_plan_refused(struct trial *trial, const char *words)
{
    ingot_error err;
    assert_ok(plan_check(&trial->sketch.plan, &err));
    assert_ok(trial->backend->open(&trial->options, &trial->device, &err));
    assert_refused(trial->backend->load(trial->device, &trial->sketch.plan, &(struct capacity){1, 1, 1, 1, 2}, &err),
                   INGOT_UNSUPPORTED, words);
}

static void test_shapes_that_are_refused(void **state)
{
    static const struct {
        struct routing routing;
        uint32_t width;
        const char *words;
    } mixtures[] = {{{4, 2, true}, 48, "a multiple of 32, not 48"}, {{32, 17, true}, 32, "up to 16 experts for each"}};
    for (size_t i = 0; i < COUNT_OF(mixtures); i++) {
        struct sketch *sketch = &renew_trial(state)->sketch;
        int x = random_input(sketch, 1, 32), logits = random_input(sketch, 1, mixtures[i].routing.experts);
        sketch_experts(sketch, x, logits, mixtures[i].routing, WEIGHT_BF16, mixtures[i].width);
        assert_plan_refused(*state, mixtures[i].words);
    }
    struct sketch *sketch = &renew_trial(state)->sketch;
    sketch_route(sketch, NO_BUFFER, random_input(sketch, 1, 8), (struct routing){8, 2, true});
    assert_plan_refused(*state, "only experts can read a route");

    sketch = &renew_trial(state)->sketch;
    int mixed = random_input(sketch, 1, 2 * 160 + 32), gate = random_input(sketch, 1, 1);
    sketch_delta_rule(sketch, NO_BUFFER, mixed, gate, gate, (struct delta_rule){1, 1, 160, 32, false});
    assert_plan_refused(*state, "up to 128 numbers in a key, not 160");

    sketch = &renew_trial(state)->sketch;
    sketch_convolution(sketch, NO_BUFFER, random_input(sketch, 1, 32), random_tensor(sketch, WEIGHT_F32, 7, 32, 1));
    assert_plan_refused(*state, "up to 6 taps, not 7");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON_GRID(test_wide_convolutions),
        ON_GRID(test_changes_of_mode),
        ON_GRID(test_a_run_in_pieces),
        ON_GRID(test_shapes_that_are_refused),
    };
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
