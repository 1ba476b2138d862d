/* Sampling, against closed forms and against a plain version that sorts. */
#include "testing.h"

#include <stdlib.h>

#include "base/numeric.h"
#include "base/random.h"
#include "engine/sampler.h"

enum { SMALL = 5, LARGE = 3000, DRAWS = 40000 };

static const double probabilities[SMALL] = {0.1, 0.4, 0.05, 0.3, 0.15};
static const ingot_sampler_options unfiltered = {.top_p = 1, .temperature = 1, .seed = 1};

static ingot_sampler *open_sampler(uint32_t vocabulary, ingot_sampler_options options)
{
    ingot_error err;
    ingot_sampler *sampler;
    assert_ok(ingot_sampler_open(vocabulary, &options, &sampler, &err));
    return sampler;
}

/* Each token's count is within five standard deviations of what `weights` predict, so a weight of 0 means never. */
static void assert_draws(ingot_sampler_options options, const float *logits, const double *weights, uint32_t vocabulary,
                         int draws)
{
    static int counts[LARGE];
    memset(counts, 0, sizeof counts);
    ingot_sampler *sampler = open_sampler(vocabulary, options);
    for (int i = 0; i < draws; i++)
        counts[ingot_sampler_pick(sampler, logits)]++;
    ingot_sampler_close(sampler);

    double total = 0;
    for (uint32_t token = 0; token < vocabulary; token++)
        total += weights[token];
    for (uint32_t token = 0; token < vocabulary; token++) {
        double p = weights[token] / total;
        if (fabs(counts[token] - draws * p) > 5 * sqrt(draws * p * (1 - p)))
            fail_msg("token %u was drawn %d times, not about %.0f", token, counts[token], draws * p);
    }
}

static void draws_follow_the_closed_forms(void **state)
{
    (void)state;
    static const struct {
        ingot_sampler_options options;
        double weights[SMALL];
    } cases[] = {
        {{.top_p = 1, .temperature = 0}, {0, 1, 0, 0, 0}},
        {{.top_p = 1, .temperature = 1}, {10, 40, 5, 30, 15}},
        {{.top_p = 1, .temperature = 0.5}, {100, 1600, 25, 900, 225}},
        {{.top_p = 1, .temperature = 1e-300}, {0, 1, 0, 0, 0}},
        {{.top_k = 1, .top_p = 1, .temperature = 9}, {0, 1, 0, 0, 0}},
        {{.top_k = 3, .top_p = 1, .temperature = 1}, {0, 40, 0, 30, 15}},
        {{.top_k = 99, .top_p = 1, .temperature = 1}, {10, 40, 5, 30, 15}},
        {{.temperature = 1}, {10, 40, 5, 30, 15}},
        {{.top_p = 1e-300, .temperature = 1}, {0, 1, 0, 0, 0}},
        {{.top_p = 0.69, .temperature = 1}, {0, 40, 0, 30, 0}},
        {{.top_p = 0.71, .temperature = 1}, {0, 40, 0, 30, 15}},
        {{.top_p = 1, .min_p = 0.2, .temperature = 1}, {10, 40, 0, 30, 15}},
        {{.top_p = 1, .min_p = 1, .temperature = 1}, {0, 1, 0, 0, 0}},
        /* Top-p sees only what top-k left: 0.7 of 0.85 is past 0.8. */
        {{.top_k = 3, .top_p = 0.8, .temperature = 1}, {0, 40, 0, 30, 0}},
        /* It also sees what min-p is about to drop. */
        {{.top_p = 0.8, .min_p = 0.3, .temperature = 1}, {0, 40, 0, 30, 15}},
        /* The temperature comes last, and changes nothing about which tokens pass. */
        {{.top_p = 0.8, .min_p = 0.3, .temperature = 0.5}, {0, 1600, 0, 900, 225}},
    };
    float logits[SMALL];
    for (size_t i = 0; i < SMALL; i++)
        logits[i] = (float)(100 + log(probabilities[i]));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_draws(cases[i].options, logits, cases[i].weights, SMALL, DRAWS);
}

static int descending(const void *a, const void *b)
{
    return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

static float lowest_kept_by_sorting(const float *logits, ingot_sampler_options options)
{
    static float sorted[LARGE];
    memcpy(sorted, logits, sizeof sorted);
    qsort(sorted, LARGE, sizeof *sorted, descending);
    size_t count = options.top_k ? options.top_k : LARGE, kept = 0;
    double total = 0, mass = 0;
    for (size_t i = 0; i < count; i++)
        total += exp((double)sorted[i]);
    while (kept < count && mass < options.top_p * total && exp((double)sorted[kept] - sorted[0]) >= options.min_p)
        mass += exp((double)sorted[kept++]);
    return sorted[kept - 1];
}

/* A huge temperature makes every token that passes equally likely, so the draws show the whole set. */
static void filters_keep_what_sorting_keeps(void **state)
{
    (void)state;
    static const ingot_sampler_options cases[] = {
        {.top_k = 40, .top_p = 1},
        {.top_p = 0.6},
        {.top_k = 500, .top_p = 0.5},
        {.top_k = 100, .top_p = 0.95, .min_p = 0.3},
    };
    static float logits[LARGE];
    static double weights[LARGE];
    uint64_t random = 7;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t token = 0; token < LARGE; token++)
            logits[token] = (float)(60 * random_fraction(&random));
        ingot_sampler_options options = cases[i];
        options.temperature = 1e9;
        float lowest = lowest_kept_by_sorting(logits, options);
        for (size_t token = 0; token < LARGE; token++)
            weights[token] = logits[token] >= lowest;
        assert_draws(options, logits, weights, LARGE, 3000);
    }
}

static void ties_and_broken_logits_are_handled(void **state)
{
    (void)state;
    ingot_sampler_options top_two = {.top_k = 2, .top_p = 1, .temperature = 1};
    assert_draws(top_two, (float[]){0, 1, 1, 1, 1}, (double[]){0, 1, 1, 0, 0}, SMALL, 1000);
    assert_draws(top_two, (float[]){NAN, 1, NAN, 0, 1}, (double[]){0, 1, 0, 0, 1}, SMALL, 1000);
    assert_draws(unfiltered, (float[]){-INFINITY, 1, NAN, -INFINITY, 1}, (double[]){0, 1, 0, 0, 1}, SMALL, 1000);
    assert_draws(unfiltered, (float[]){0, 0, INFINITY, 0, 0}, (double[]){0, 0, 1, 0, 0}, SMALL, 10);
    assert_draws(unfiltered, (float[]){NAN, NAN, NAN, NAN, NAN}, (double[]){1, 0, 0, 0, 0}, SMALL, 10);
}

static void draw_some(uint64_t seed, uint32_t *tokens, size_t count)
{
    ingot_sampler_options options = unfiltered;
    options.seed = seed;
    ingot_sampler *sampler = open_sampler(SMALL, options);
    for (size_t i = 0; i < count; i++)
        tokens[i] = ingot_sampler_pick(sampler, (float[SMALL]){0});
    ingot_sampler_close(sampler);
}

static void the_seed_decides_the_draws(void **state)
{
    (void)state;
    uint32_t first[32], again[32], other[32];
    draw_some(5, first, COUNT_OF(first));
    draw_some(5, again, COUNT_OF(again));
    draw_some(6, other, COUNT_OF(other));
    assert_memory_equal(first, again, sizeof first);
    assert_memory_not_equal(first, other, sizeof first);
}

static void biases_and_penalties_move_the_logits(void **state)
{
    (void)state;
    const float logits[SMALL] = {0, 3, 1.25F, -5, 0.5F};
    static const ingot_logit_bias biases[] = {{3, 4}, {3, 3}, {0, -100}};
    ingot_sampler *sampler = open_sampler(
        SMALL,
        (ingot_sampler_options){.presence_penalty = 0.625, .frequency_penalty = 0.5, .biases = biases, .n_biases = 3});
    static const uint32_t expected[] = {1, 3, 1, 1, 2, 1, 3, 4}; /* at 3, 2, 1.875, 1.375, 1.25, 0.875, 0.875, 0.5 */
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(ingot_sampler_pick(sampler, logits), expected[i]);
    ingot_sampler_close(sampler);
}

static void assert_picks(ingot_sampler *sampler, const float *logits, const char *expected)
{
    for (; *expected; expected++)
        assert_int_equal(ingot_sampler_pick(sampler, logits), *expected - '0');
}

static void the_repeat_penalty_counts_the_text_once(void **state)
{
    (void)state;
    static const uint32_t text[] = {0, 0, SMALL, 1};
    const float positive[SMALL] = {8, 7, 5, 4.5F, 3}, negative[SMALL] = {-2, -3, -3.5F, -5, -3.75F};
    ingot_sampler *sampler = open_sampler(SMALL, (ingot_sampler_options){.repeat_penalty = 2});
    ingot_sampler_set_text(sampler, text, COUNT_OF(text));
    assert_picks(sampler, positive, "23000");
    ingot_sampler_set_text(sampler, text, 1);
    assert_picks(sampler, negative, "12400");
    ingot_sampler_close(sampler);

    sampler = open_sampler(SMALL, (ingot_sampler_options){.repeat_penalty = 2, .repeat_last_n = 2});
    ingot_sampler_set_text(sampler, text, COUNT_OF(text));
    assert_picks(sampler, positive, "021021");
    ingot_sampler_close(sampler);
}

/* Token 0 is at 8, then (4 + 4) / 2 - 1 = 3. In any other order it would be at 3.5 or more. */
static void the_repeat_penalty_comes_between_biases_and_the_others(void **state)
{
    (void)state;
    ingot_sampler *sampler = open_sampler(
        SMALL, (ingot_sampler_options){
                   .repeat_penalty = 2, .presence_penalty = 1, .biases = &(ingot_logit_bias){0, 4}, .n_biases = 1});
    assert_picks(sampler, (float[SMALL]){4, 3.25F, 2.75F}, "0100");
    ingot_sampler_close(sampler);
}

static void logprobs_are_the_models_own(void **state)
{
    (void)state;
    float logits[SMALL];
    for (size_t i = 0; i < SMALL; i++)
        logits[i] = (float)log(probabilities[i]) + 7;
    ingot_sampler *sampler = open_sampler(
        SMALL, (ingot_sampler_options){
                   .biases = &(ingot_logit_bias){2, 50}, .n_biases = 1, .wants_logprobs = true, .top_logprobs = 3});
    assert_int_equal(ingot_sampler_pick(sampler, logits), 2);
    const ingot_logprobs *found = sampler_logprobs(sampler, 0);
    assert_float_equal(found->logprob, log(probabilities[2]), 1e-5);
    static const uint32_t likeliest[] = {1, 3, 4};
    assert_int_equal(found->n_top, COUNT_OF(likeliest));
    for (size_t i = 0; i < COUNT_OF(likeliest); i++) {
        assert_int_equal(found->top[i].token, likeliest[i]);
        assert_float_equal(found->top[i].logprob, log(probabilities[likeliest[i]]), 1e-5);
    }
    ingot_sampler_close(sampler);
}

static void senseless_options_are_refused(void **state)
{
    (void)state;
    static const struct {
        ingot_sampler_options options;
        const char *words;
    } cases[] = {
        {{.temperature = -1}, "temperature"},
        {{.temperature = NAN}, "temperature"},
        {{.top_p = 1.5}, "top-p is 1.5"},
        {{.min_p = -0.1}, "min-p is -0.1"},
        {{.top_logprobs = 21}, "limit of 20"},
        {{.presence_penalty = INFINITY}, "penalty"},
        {{.repeat_penalty = -1}, "repeat penalty is -1"},
    };
    ingot_error err;
    ingot_sampler *sampler;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(ingot_sampler_open(SMALL, &cases[i].options, &sampler, &err), INGOT_BAD_ARGUMENT,
                       cases[i].words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_follow_the_closed_forms),
        cmocka_unit_test(filters_keep_what_sorting_keeps),
        cmocka_unit_test(ties_and_broken_logits_are_handled),
        cmocka_unit_test(the_seed_decides_the_draws),
        cmocka_unit_test(biases_and_penalties_move_the_logits),
        cmocka_unit_test(logprobs_are_the_models_own),
        cmocka_unit_test(the_repeat_penalty_counts_the_text_once),
        cmocka_unit_test(the_repeat_penalty_comes_between_biases_and_the_others),
        cmocka_unit_test(senseless_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
