/* The card's top k is the top of its whole rows of logits. */
#include <float.h>
#include <stdlib.h>

#include "tensix/fixture.h"

static const uint32_t blocks[] = {1, 0};

static int likelier_first(const void *first, const void *second)
{
    const struct top_logit *a = first, *b = second;
    return a->logit != b->logit ? (a->logit < b->logit) - (a->logit > b->logit)
                                : (a->token > b->token) - (a->token < b->token);
}

static void assert_is_top(struct sketch *sketch, struct top_logit *top, uint32_t top_k, const float *logits,
                          uint32_t width)
{
    struct top_logit *all = sketch_allocate(sketch, width, sizeof *all);
    uint32_t count = 0;
    for (uint32_t token = 0; token < width; token++)
        if (logits[token] > -INFINITY)
            all[count++] = (struct top_logit){token, logits[token]};
    qsort(all, count, sizeof *all, likelier_first);
    qsort(top, top_k, sizeof *top, likelier_first);
    for (uint32_t i = 0; i < top_k; i++) {
        assert_true(top[i].logit == (i < count ? all[i].logit : -INFINITY));
        if (i < count)
            assert_int_equal(top[i].token, all[i].token);
    }
}

static void compare_with_whole_rows(struct trial *trial, const struct row *rows, uint32_t n_rows)
{
    static const uint32_t counts[] = {MAX_TOP_K, 1, 7, 40};
    ingot_error err;
    struct sketch *sketch = &trial->sketch;
    uint32_t width = sketch->plan.buffers[sketch->plan.logits].width;
    float *logits = sketch_allocate(sketch, n_rows, width * sizeof *logits);
    assert_ok(trial->backend->step(trial->device, &(struct step){rows, n_rows, .logits = logits}, &err));
    for (const uint32_t *top_k = counts; top_k < counts + COUNT_OF(counts); top_k++) {
        struct top_logit *top = sketch_allocate(sketch, n_rows, *top_k * sizeof *top);
        assert_ok(trial->backend->step(trial->device, &(struct step){rows, n_rows, .top_k = *top_k, .top = top}, &err));
        for (size_t row = 0, shown = 0; row < n_rows; shown += rows[row++].wants_logits)
            if (rows[row].wants_logits)
                assert_is_top(sketch, top + shown * *top_k, *top_k, logits + shown * width, width);
    }
}

enum kind {
    ORDINARY,
    NEGATIVE,
    ALL_EQUAL,
    FEW_VALUES,
    ZEROS,
    ODDITIES,
    FEW_THAT_COUNT,
    NONE_THAT_COUNT,
    RISING,
    KIND_COUNT
};

static float logit_of_kind(struct sketch *sketch, enum kind kind, uint32_t token)
{
    static const float oddities[] = {NAN, -NAN, -INFINITY, INFINITY, FLT_MAX, -FLT_MAX, FLT_TRUE_MIN, -FLT_TRUE_MIN};
    float ordinary = random_normal(sketch);
    float uncounted = oddities[random_below(sketch, 3)];
    switch (kind) {
    case NEGATIVE: /* the zeros past the width would win */
        return -1 - fabsf(ordinary);
    case ALL_EQUAL:
        return -2;
    case FEW_VALUES:
        return roundf(ordinary);
    case ZEROS:
        return ordinary > 0 ? -1 : copysignf(0, random_normal(sketch));
    case ODDITIES:
        return random_below(sketch, 64) ? -fabsf(ordinary) : oddities[random_below(sketch, COUNT_OF(oddities))];
    case FEW_THAT_COUNT:
        return token % 500 == 3 ? ordinary : uncounted;
    case NONE_THAT_COUNT:
        return uncounted;
    case RISING:
        return (float)token;
    default:
        return ordinary;
    }
}

/* The logits are an embedding's rows, bit for bit. */
static void test_chosen_logits(void **state)
{
    static const uint32_t widths[] = {1, 5, 45, 1000, 2 * MAX_CORES * TILE_SIDE + 77};
    for (const uint32_t *width = widths; width < widths + COUNT_OF(widths); width++) {
        struct trial *trial = renew_trial(state);
        float *table = sketch_allocate(&trial->sketch, *width, KIND_COUNT * sizeof *table);
        for (uint32_t i = 0; i < *width * KIND_COUNT; i++)
            table[i] = logit_of_kind(&trial->sketch, i / *width, i % *width);
        sketch_input(&trial->sketch, KIND_COUNT, *width, table);
        trial_load(trial, (struct capacity){.rows = KIND_COUNT, .sequences = 1, .context = 128, .blocks = 2});
        struct row *rows = trial_rows(trial, blocks, 0, KIND_COUNT);
        for (enum kind kind = 0; kind < KIND_COUNT; kind++)
            rows[kind].token = kind;
        compare_with_whole_rows(trial, rows, KIND_COUNT);
    }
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
    compare_with_whole_rows(trial, trial_rows(trial, blocks, 0, 1), 1);
    compare_with_whole_rows(trial, thin_logits(trial, trial_rows(trial, blocks, 0, 70), 70, 5), 70);
    compare_with_whole_rows(trial, trial_rows(trial, blocks, 0, 35), 35);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {ON_GRID(test_chosen_logits), ON_GRID(test_a_product)};
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
