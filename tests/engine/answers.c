/* Answers with drafts, against whole rows a token at a time. Times are the scripted device's own, so they are exact. */
#include "testing.h"

#include "base/random.h"
#include "scripted.h"

enum { PERIOD = 23, PROMPT = 2 * PERIOD };

static const ingot_sampler_options greedy = {0};
static ingot_error err;
static uint32_t text[SCRIPT_CONTEXT];

/* Mostly repeats the token a period back: a sampler may pass it over, and every eleventh is noise. */
static void script_echo(const uint32_t *tokens, size_t count, float *logits)
{
    script_noise(tokens, count, logits);
    if (count >= PERIOD && count % 11 != 0)
        logits[tokens[count - PERIOD]] = 12;
}

static void script_copy(const uint32_t *tokens, size_t count, float *logits)
{
    memset(logits, 0, SCRIPT_VOCABULARY * sizeof *logits);
    logits[tokens[count - PERIOD]] = 1;
}

/* So few tokens that there is always a long match, and so random that it means nothing. */
static void script_decoy(const uint32_t *tokens, size_t count, float *logits)
{
    (void)tokens;
    uint64_t random = count;
    memset(logits, 0, SCRIPT_VOCABULARY * sizeof *logits);
    logits[1 + random_bits(&random) % 4] = 1;
}

static void write_prompt(uint64_t random)
{
    for (size_t i = 0; i < PROMPT; i++)
        text[i] = i < PERIOD ? 1 + random_bits(&random) % (SCRIPT_VOCABULARY - 1) : text[i - PERIOD];
}

/* Answers the first `*length` tokens of the text, and appends the answer to them. */
static ingot_answer_info append_answer(ingot_session *session, size_t *length, ingot_answer_options options)
{
    ingot_answer *answer;
    assert_ok(ingot_answer_open(session->sequences, text, *length, &options, &answer, &err));
    for (uint32_t token = 0; token != INGOT_NO_TOKEN;) {
        assert_int_equal(ingot_answer_describe(answer)->finish, INGOT_UNFINISHED);
        assert_ok(ingot_answer_next(answer, &token, &err));
        if (token != INGOT_NO_TOKEN)
            text[(*length)++] = token;
    }
    uint32_t steps = scripted.steps, token;
    assert_ok(ingot_answer_next(answer, &token, &err));
    assert_true(token == INGOT_NO_TOKEN && scripted.steps == steps);
    ingot_answer_info info = *ingot_answer_describe(answer);
    ingot_answer_close(answer);
    return info;
}

/* One turn, against a twin of its sampler that sees whole rows. Returns how many guesses held. */
static size_t check_turn(ingot_session *session, size_t *length, ingot_answer_options options, ingot_sampler *twin)
{
    uint32_t expected[SCRIPT_CONTEXT];
    memcpy(expected, text, sizeof text);
    size_t n_prompt = *length, drawn = n_prompt, held = session->sequences->length;
    bool has_ended = false;
    while (!has_ended && drawn < MIN(n_prompt + options.max_tokens, session->info.context)) {
        script_continue(twin, expected, drawn, 1);
        has_ended = expected[drawn++] == SCRIPT_END && !options.ignore_end;
    }

    ingot_answer_info info = append_answer(session, length, options);
    assert_int_equal(*length, drawn - has_ended);
    assert_memory_equal(text, expected, *length * sizeof *text);
    assert_int_equal(info.finish, has_ended ? INGOT_FINISH_END : INGOT_FINISH_LENGTH);
    assert_int_equal(info.n_cached, MIN(held, n_prompt - 1));
    assert_int_equal(session->sequences->length, MAX(n_prompt, drawn - 1));
    assert_int_equal(session->pool.n_free + DIV_UP(session->sequences->length, BLOCK_POSITIONS),
                     session->capacity.blocks);
    return info.n_accepted;
}

/* Turns end in an end token, so later drafts run into one. A sampler lasts the whole chat, so a draw too many shows. */
static void drafts_change_nothing_in_a_chat(void **state)
{
    (void)state;
    static const ingot_sampler_options samplings[] = {
        {0},
        {40, 0.95, 0.05, 0.8, .seed = 1},
        {.temperature = 0.7},
        {.temperature = 0.7, .repeat_penalty = 1.2},
        {.repeat_penalty = 1.6, .repeat_last_n = PERIOD - 1},
    };
    static const uint32_t exact_rows[] = {32, 4, 2, 1};
    for (uint64_t seed = 0; seed < 48; seed++) {
        scripted_reset(script_echo);
        scripted.info.exact_rows = exact_rows[seed % COUNT_OF(exact_rows)];
        scripted.info.max_top_k = seed < 24 ? 64 : 0;
        ingot_session *session = scripted_open(400 + (uint32_t)seed);
        ingot_sampler *sampler = scripted_sampler(samplings[seed % COUNT_OF(samplings)]);
        ingot_sampler *twin = scripted_sampler(samplings[seed % COUNT_OF(samplings)]);
        write_prompt(seed);
        uint64_t random = seed;
        size_t accepted = 0;
        for (size_t length = PROMPT; length <= session->info.context; text[length++] = SCRIPT_END) {
            uint64_t most = random_bits(&random) % 60;
            ingot_answer_options options = {sampler, most, .ignore_end = seed % 5 == 0, .reads_only = most == 0};
            accepted += check_turn(session, &length, options, twin);
        }
        assert_true(scripted.longest_draft <= scripted.info.exact_rows);
        assert_int_equal(accepted > 0, scripted.info.exact_rows > 1);
        ingot_sampler_close(twin);
        ingot_sampler_close(sampler);
        ingot_session_close(session);
    }
}

/* The speed of a long answer on the device as it is set up, over that of a step for each token. */
static double gain(script *logits_after, ingot_drafts drafts)
{
    scripted.script = logits_after;
    scripted.steps = 0;
    scripted.seconds = 0;
    ingot_session *session = scripted_open(SCRIPT_CONTEXT);
    ingot_sampler *sampler = scripted_sampler(greedy);
    write_prompt(1);
    assert_ok(ingot_session_step(session, &(ingot_feed){session->sequences, text, PROMPT - 1, 0}, 1, NULL, &err));
    double start = scripted.seconds;
    size_t length = PROMPT;
    ingot_answer_info info =
        append_answer(session, &length, (ingot_answer_options){sampler, .ignore_end = true, .drafts = drafts});
    assert_int_equal(scripted.steps - 1 + info.n_accepted, SCRIPT_CONTEXT - PROMPT);
    assert_true(info.n_accepted <= info.n_drafted);
    ingot_sampler_close(sampler);
    ingot_session_close(session);
    return (SCRIPT_CONTEXT - PROMPT) / (scripted.seconds - start);
}

static void drafts_gain_where_they_can_and_back_off_where_they_cannot(void **state)
{
    (void)state;
    static const struct {
        uint32_t free_rows;
        double row_seconds, strip_seconds;
        double least; /* share of the speed that is kept, however misleading the text */
    } devices[] = {
        {8, 0.02, 0, 0.97},   /* a card */
        {8, 0.01, 0.5, 0.97}, /* a card whose ninth row is dear, but worth it */
        {8, 0.01, 3, 0.97},   /* and one where it is not */
        {2, 0.2, 0, 0.97},    /* a CPU */
        {2, 0.5, 0, 0.97},    /* a CPU short of arithmetic */
        {1, 1, 0, 0.97},      /* the scalar ops */
        {8, 1.5, 0, 0.8},     /* its "free" rows cost more than steps */
    };
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        scripted_reset(NULL);
        scripted.info.free_rows = devices[i].free_rows;
        scripted.row_seconds = devices[i].row_seconds;
        scripted.strip_seconds = devices[i].strip_seconds;
        double best = 1; /* with every guess right, and drafts of the best length */
        for (uint32_t rows = 2; rows <= MAX_DRAFT + 1; rows++)
            best = fmax(best, rows / scripted_step_seconds(rows));
        assert_true(gain(script_copy, INGOT_DRAFTS_OFF) == 1);
        assert_true(gain(script_copy, INGOT_DRAFTS_LOOKUP) > fmin(0.85, devices[i].least) * best);
        assert_true(gain(script_decoy, INGOT_DRAFTS_LOOKUP) > devices[i].least);
        assert_true(gain(script_noise, INGOT_DRAFTS_LOOKUP) > devices[i].least);
    }
}

static void drafts_come_back_after_a_slow_spell(void **state)
{
    (void)state;
    struct draft_cost cost;
    draft_cost_init(&cost, 2);
    const float even[] = {0.5F};
    draft_cost_learn(&cost, 0, 1);
    draft_cost_learn(&cost, 1, 1000);
    assert_int_equal(draft_cost_best_length(&cost, even, 1), 1);
    for (int i = 0; i < 20 && draft_cost_best_length(&cost, even, 1); i++)
        draft_cost_learn(&cost, 1, 1000);
    assert_int_equal(draft_cost_best_length(&cost, even, 1), 0);
    for (int i = 0; i < 400; i++)
        draft_cost_learn(&cost, 0, 1);
    assert_int_equal(draft_cost_best_length(&cost, even, 1), 1);
}

static void bad_answers_are_refused(void **state)
{
    (void)state;
    scripted_reset(script_copy);
    write_prompt(1);
    ingot_session *session = scripted_open(100);
    ingot_sequence *sequence = session->sequences;
    ingot_answer_options options = {.sampler = scripted_sampler(greedy)};
    ingot_answer *answer;
    uint32_t token;
    assert_ok(ingot_answer_open(sequence, text, PROMPT, &options, &answer, &err));
    assert_ok(ingot_answer_next(answer, &token, &err));
    ingot_answer *refused;
    assert_refused(ingot_answer_open(sequence, text, 0, &options, &refused, &err), INGOT_BAD_ARGUMENT, "no tokens");
    assert_refused(ingot_answer_open(sequence, text, 101, &options, &refused, &err), INGOT_TOO_LONG, "101");
    assert_int_equal(sequence->length, PROMPT);
    ingot_sequence_truncate(sequence, 3);
    assert_refused(ingot_answer_next(answer, &token, &err), INGOT_BAD_ARGUMENT, "was changed");
    ingot_answer_close(answer);
    ingot_sampler_close(options.sampler);
    ingot_session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drafts_change_nothing_in_a_chat),
        cmocka_unit_test(drafts_gain_where_they_can_and_back_off_where_they_cannot),
        cmocka_unit_test(drafts_come_back_after_a_slow_spell),
        cmocka_unit_test(bad_answers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
