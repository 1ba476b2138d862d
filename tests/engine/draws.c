/* Drawing in a step, from a device's shortlist and through a draft, against whole rows a token at a time. */
#include "testing.h"

#include "base/random.h"
#include "scripted.h"

enum { LENGTH = 300, PROMPT = 140 };

static const ingot_sampler_options greedy = {0}, usual = {40, 0.95, 0.05, 0.8, .seed = 1};
static ingot_error err;

/* A prompt, and what a sampler with these options goes on with. */
static void write_text(uint32_t *text, ingot_sampler_options options, uint64_t random)
{
    for (size_t i = 0; i < PROMPT; i++)
        text[i] = random_bits(&random) % SCRIPT_VOCABULARY;
    ingot_sampler *sampler = scripted_sampler(options);
    script_continue(sampler, text, PROMPT, LENGTH - PROMPT);
    ingot_sampler_close(sampler);
}

static void a_shortlist_is_asked_for_only_where_it_draws_the_same(void **state)
{
    (void)state;
    const struct {
        ingot_sampler_options options;
        uint32_t limit, top_k;
    } cases[] = {
        {greedy, 64, 1},
        {usual, 64, 40},
        {usual, 39, 0},
        {greedy, 0, 0},
        {{.top_k = 500, .top_p = 1}, 64, 1},
        {{.top_k = 64, .top_p = 1, .temperature = 5}, 64, 64},
        {{.top_k = 65, .top_p = 1, .temperature = 5}, 64, 0},
        {{.top_p = 0.5, .temperature = 1}, 64, 0},
        {{.top_k = SCRIPT_VOCABULARY, .top_p = 1, .temperature = 1}, SCRIPT_VOCABULARY, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scripted_reset(script_noise);
        scripted.info.max_top_k = cases[i].limit;
        uint32_t text[LENGTH];
        write_text(text, cases[i].options, i);
        ingot_session *session = scripted_open(LENGTH);
        ingot_draw draw = {.sampler = scripted_sampler(cases[i].options)};
        for (size_t fed = 0, end = PROMPT; end < LENGTH; fed = end++) {
            ingot_feed feed = {session->sequences, text + fed, end - fed, 1};
            assert_ok(ingot_session_draw(session, &feed, 1, &draw, &err));
            assert_int_equal(draw.token, text[end]);
            assert_int_equal(scripted.last_top_k, cases[i].top_k);
        }
        ingot_sampler_close(draw.sampler);
        ingot_session_close(session);
    }
}

/* Each sequence has a sampler of its own, and drafts that go wrong at a random place, or not at all. The first also
 * reads its prompt in two parts, of which only the second draws. */
static void check_drafts_together(const ingot_sampler_options options[SCRIPT_SEQUENCES])
{
    ingot_session *session = scripted_open(LENGTH);
    uint32_t texts[SCRIPT_SEQUENCES][LENGTH], drafts[SCRIPT_SEQUENCES][MAX_DRAFT + 1], right[SCRIPT_SEQUENCES];
    ingot_feed feeds[SCRIPT_SEQUENCES];
    ingot_draw draws[SCRIPT_SEQUENCES];
    for (size_t i = 0; i < SCRIPT_SEQUENCES; i++) {
        write_text(texts[i], options[i], i);
        draws[i] = (ingot_draw){.sampler = scripted_sampler(options[i])};
        feeds[i] = (ingot_feed){&session->sequences[i], texts[i], PROMPT - (i == 0), i > 0};
    }
    assert_ok(ingot_session_draw(session, feeds, SCRIPT_SEQUENCES, draws, &err));
    assert_ok(
        ingot_session_draw(session, &(ingot_feed){session->sequences, *texts + PROMPT - 1, 1, 1}, 1, draws, &err));

    uint64_t random = 3;
    for (int round = 0; round < (LENGTH - PROMPT - 1) / (MAX_DRAFT + 1); round++) {
        for (size_t i = 0; i < SCRIPT_SEQUENCES; i++) {
            size_t rows = 1 + random_bits(&random) % (MAX_DRAFT + 1);
            right[i] = random_bits(&random) % rows;
            memcpy(drafts[i], texts[i] + session->sequences[i].length, sizeof drafts[i]);
            if (right[i] + 1 < rows)
                drafts[i][right[i] + 1] ^= 1;
            feeds[i] = (ingot_feed){&session->sequences[i], drafts[i], rows, rows};
        }
        assert_ok(ingot_session_draw(session, feeds, SCRIPT_SEQUENCES, draws, &err));
        for (size_t i = 0; i < SCRIPT_SEQUENCES; i++) {
            const ingot_sequence *sequence = &session->sequences[i];
            assert_int_equal(draws[i].n_accepted, right[i]);
            assert_int_equal(draws[i].token, texts[i][sequence->length]);
            assert_memory_equal(sequence->tokens, texts[i], sequence->length * sizeof **texts);
        }
    }
    for (size_t i = 0; i < SCRIPT_SEQUENCES; i++)
        ingot_sampler_close(draws[i].sampler);
    ingot_session_close(session);
}

static void drafts_of_several_sequences_share_a_step(void **state)
{
    (void)state;
    static const uint32_t max_rows[] = {128, 7}; /* the second cuts drafts in two */
    for (size_t i = 0; i < COUNT_OF(max_rows); i++) {
        scripted_reset(script_noise);
        scripted.info.max_rows = max_rows[i];
        check_drafts_together((ingot_sampler_options[]){greedy, usual, {.top_k = 5, .top_p = 1, .temperature = 3}});
        assert_int_equal(scripted.last_top_k, 40);
        check_drafts_together((ingot_sampler_options[]){usual, {.top_p = 1, .temperature = 1}, greedy});
        assert_int_equal(scripted.last_top_k, 0);
    }
}

static void bad_draws_are_refused(void **state)
{
    (void)state;
    scripted_reset(script_noise);
    scripted.info.exact_rows = 4;
    ingot_session *session = scripted_open(LENGTH);
    ingot_feed feed = {session->sequences, (uint32_t[5]){0}, 5, 2};
    ingot_draw draw = {0};
    assert_refused(ingot_session_draw(session, &feed, 1, NULL, &err), INGOT_BAD_ARGUMENT, "nowhere");
    assert_refused(ingot_session_draw(session, &feed, 1, &draw, &err), INGOT_BAD_ARGUMENT, "needs a sampler");
    assert_ok(ingot_sampler_open(SCRIPT_VOCABULARY + 1, &greedy, &draw.sampler, &err));
    assert_refused(ingot_session_draw(session, &feed, 1, &draw, &err), INGOT_BAD_ARGUMENT, "vocabulary of 300");
    ingot_sampler_close(draw.sampler);
    draw.sampler = scripted_sampler(greedy);
    assert_refused(ingot_session_draw(session, &feed, 1, &draw, &err), INGOT_BAD_ARGUMENT,
                   "5 tokens, but the limit is 4");
    assert_int_equal(scripted.steps, 0);
    ingot_sampler_close(draw.sampler);
    ingot_session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shortlist_is_asked_for_only_where_it_draws_the_same),
        cmocka_unit_test(drafts_of_several_sequences_share_a_step),
        cmocka_unit_test(bad_draws_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
