/* The slots of a model with state. The scripted device fails any row that starts from the wrong one. */
#include "testing.h"

#include "base/random.h"
#include "scripted.h"

enum { ALL_OPTIONAL = MAX_SNAPSHOTS + MAX_DRAFT, PERIOD = 23 };

static const uint32_t optional_counts[] = {0, 1, 2, 3, 4, 7, ALL_OPTIONAL};
static ingot_error err;
static uint32_t texts[SCRIPT_SEQUENCES][SCRIPT_CONTEXT];

/* Mostly repeats the token a period back, so that drafts are made, and some hold. */
static void script_echo(const uint32_t *tokens, size_t count, float *logits)
{
    script_noise(tokens, count, logits);
    if (count >= PERIOD && count % 11 != 0)
        logits[tokens[count - PERIOD]] = 12;
}

/* With just the memory that gives each sequence `optional` slots. */
static ingot_session *open_with(uint32_t optional, uint32_t max_rows)
{
    scripted_reset(script_echo);
    scripted.state_bytes = 1;
    scripted.info.max_rows = max_rows;
    scripted.info.memory_bytes = slots_for(SCRIPT_SEQUENCES, 0) + 8 * SCRIPT_SEQUENCES * optional;
    ingot_session *session = scripted_open(SCRIPT_CONTEXT);
    assert_int_equal(session->capacity.slots, slots_for(SCRIPT_SEQUENCES, optional));
    return session;
}

static void write_tokens(uint32_t *tokens, size_t count, uint64_t *random)
{
    for (size_t i = 0; i < count; i++)
        tokens[i] = 1 + random_bits(random) % (SCRIPT_VOCABULARY - 1);
}

static void feed_up_to(ingot_session *session, size_t length)
{
    ingot_sequence *sequence = session->sequences;
    ingot_feed feed = {sequence, texts[0] + sequence->length, length - sequence->length, 0};
    assert_ok(ingot_session_step(session, &feed, 1, NULL, &err));
}

static size_t length_after_truncating(ingot_session *session, size_t length)
{
    ingot_sequence_truncate(session->sequences, length);
    return ingot_sequence_length(session->sequences);
}

/* A token, a prompt, nothing, or a draft that holds up to a point. Returns the length that the sequence should have. */
static size_t invent_feed(ingot_session *session, size_t index, ingot_sampler *greedy, uint64_t *random,
                          ingot_feed *feed)
{
    static const size_t longest[] = {1, 20, 150, 0};
    ingot_sequence *sequence = &session->sequences[index];
    if (sequence->length > 400 || random_bits(random) % 5 == 0)
        ingot_sequence_truncate(sequence, random_bits(random) % (sequence->length + 1));
    uint32_t *tokens = texts[index] + sequence->length;
    size_t kind = random_bits(random) % 6;
    if (kind < COUNT_OF(longest)) {
        size_t count = longest[kind] ? 1 + random_bits(random) % longest[kind] : 0;
        write_tokens(tokens, count, random);
        *feed = (ingot_feed){sequence, tokens, count, MIN(count, 1)};
        return sequence->length + count;
    }
    size_t guesses = random_bits(random) % (session->info.max_draft + 1), right = random_bits(random) % (guesses + 1);
    write_tokens(tokens, 1, random);
    script_continue(greedy, texts[index], sequence->length + 1, guesses + 1);
    tokens[1 + right] = (tokens[1 + right] + 1) % SCRIPT_VOCABULARY;
    *feed = (ingot_feed){sequence, tokens, 1 + guesses, 1 + guesses};
    return sequence->length + 1 + right;
}

static void feed_at_random(ingot_session *session, ingot_sampler *greedy, uint64_t *random)
{
    ingot_feed feeds[SCRIPT_SEQUENCES];
    ingot_draw draws[SCRIPT_SEQUENCES];
    ingot_sequence before[SCRIPT_SEQUENCES];
    size_t lengths[SCRIPT_SEQUENCES];
    for (size_t i = 0; i < SCRIPT_SEQUENCES; i++) {
        lengths[i] = invent_feed(session, i, greedy, random, &feeds[i]);
        draws[i].sampler = greedy;
        before[i] = session->sequences[i];
    }
    scripted.failing_step = scripted.steps + (random_bits(random) % 3 ? 0 : 1 + random_bits(random) % 4);
    bool has_failed = ingot_session_draw(session, feeds, SCRIPT_SEQUENCES, draws, &err) != INGOT_OK;
    assert_true(!has_failed || err.status == INGOT_DEVICE);

    uint32_t held = 0;
    for (size_t i = 0; i < SCRIPT_SEQUENCES; i++) {
        const struct history *history = &session->sequences[i].history;
        assert_int_equal(session->sequences[i].length, has_failed ? before[i].length : lengths[i]);
        assert_true(history->count <= session->quota.snapshots + 1);
        if (has_failed) {
            assert_int_equal(history->count, before[i].history.count);
            assert_memory_equal(history->states, before[i].history.states, history->count * sizeof *history->states);
        }
        held += history->count;
    }
    assert_int_equal(held + session->slots.n_free, session->capacity.slots);
}

static void any_feeds_and_failures_keep_the_states_right(void **state)
{
    (void)state;
    static const uint32_t step_rows[] = {3, 16, 128};
    ingot_sampler *greedy = scripted_sampler((ingot_sampler_options){0});
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(optional_counts) * COUNT_OF(step_rows); i++) {
        ingot_session *session =
            open_with(optional_counts[i / COUNT_OF(step_rows)], step_rows[i % COUNT_OF(step_rows)]);
        for (int round = 0; round < 200; round++)
            feed_at_random(session, greedy, &random);
        ingot_session_close(session);
    }
    ingot_sampler_close(greedy);
}

static void a_prompt_leaves_snapshots_ever_further_apart(void **state)
{
    (void)state;
    ingot_session *session = open_with(ALL_OPTIONAL, 32);
    write_tokens(texts[0], SCRIPT_CONTEXT, &(uint64_t){1});
    feed_up_to(session, 500);
    for (size_t length = 501; length < 505; length++)
        feed_up_to(session, length);
    assert_int_equal(length_after_truncating(session, 504), 504);
    assert_int_equal(length_after_truncating(session, 503), 500);
    assert_int_equal(ingot_sequence_sync(session->sequences, texts[0], 500), 500 - 16);
    assert_int_equal(length_after_truncating(session, 483), 500 - 128);
    assert_int_equal(length_after_truncating(session, 371), 0);
    assert_int_equal(session->slots.n_free, session->capacity.slots);
    assert_int_equal(session->pool.n_free, session->capacity.blocks);
    ingot_session_close(session);
}

/* It is cut over two steps, and has no margin of its own. */
static void a_short_prompt_keeps_the_state_before_it(void **state)
{
    (void)state;
    ingot_session *session = open_with(2, 8);
    feed_up_to(session, 100);
    feed_up_to(session, 101);
    feed_up_to(session, 111);
    assert_int_equal(length_after_truncating(session, 108), 101);
    ingot_session_close(session);
}

static void the_start_of_a_long_chat_is_not_all_forgotten(void **state)
{
    (void)state;
    ingot_session *session = open_with(ALL_OPTIONAL, 32);
    for (size_t length = 40; length <= SCRIPT_CONTEXT; length += 40)
        feed_up_to(session, length);
    for (size_t length = SCRIPT_CONTEXT - 1; length > SCRIPT_CONTEXT / 2; length -= 50)
        assert_true(length - length_after_truncating(session, length) <= 2 * (SCRIPT_CONTEXT - length) + 16);
    ingot_session_close(session);
}

/* Answers the first `length` tokens of the text, just as whole rows a token at a time would. */
static ingot_answer_info check_answer(ingot_session *session, size_t length, size_t count, ingot_sampler *greedy)
{
    ingot_answer *answer;
    ingot_answer_options options = {greedy, count, .ignore_end = true};
    assert_ok(ingot_answer_open(session->sequences, texts[0], length, &options, &answer, &err));
    script_continue(greedy, texts[0], length, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t token;
        assert_ok(ingot_answer_next(answer, &token, &err));
        assert_int_equal(token, texts[0][length + i]);
    }
    ingot_answer_info info = *ingot_answer_describe(answer);
    ingot_answer_close(answer);
    return info;
}

/* As Qwen's template does, each turn takes back the last prompt's tail and rewrites the answer. */
static void a_chat_reuses_its_state_and_drafts_change_nothing(void **state)
{
    (void)state;
    enum { TURN = 60, TAIL = 4 };
    ingot_sampler *greedy = scripted_sampler((ingot_sampler_options){0});
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(optional_counts); i++) {
        ingot_session *session = open_with(optional_counts[i], 32);
        write_tokens(texts[0], TURN, &random);
        size_t drafted = 0, accepted = 0;
        for (size_t length = TURN; length < 12 * TURN; length += TURN) {
            ingot_answer_info info = check_answer(session, length, 100, greedy);
            assert_int_equal(info.n_cached, optional_counts[i] >= 2 && length > TURN ? length - TURN - 16 : 0);
            drafted += info.n_drafted;
            accepted += info.n_accepted;
            write_tokens(texts[0] + length - TAIL, TURN + TAIL, &random);
        }
        assert_true(optional_counts[i] ? accepted > 0 && accepted < drafted : drafted == 0);
        ingot_session_close(session);
    }
    ingot_sampler_close(greedy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_feeds_and_failures_keep_the_states_right),
        cmocka_unit_test(a_prompt_leaves_snapshots_ever_further_apart),
        cmocka_unit_test(a_short_prompt_keeps_the_state_before_it),
        cmocka_unit_test(the_start_of_a_long_chat_is_not_all_forgotten),
        cmocka_unit_test(a_chat_reuses_its_state_and_drafts_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
