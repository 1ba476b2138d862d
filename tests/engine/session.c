/* Sequences and steps on the CPU, with a model just large enough for its logits to depend on every earlier token. */
#include "testing.h"

#include "base/random.h"
#include "cpu/cpu.h"
#include "engine/session.h"

enum { VOCABULARY = 50, WIDTH = 64, SEQUENCES = 3, CONTEXT = 300 };
enum { STATE, ATTENDED, LOGITS };

static float embeddings[VOCABULARY * WIDTH], frequencies[WIDTH / 2];
static const struct tensor embedding = {"embedding", WEIGHT_F32, VOCABULARY, WIDTH, .data = embeddings};
static const struct rope rope = {ROPE_HALVES, WIDTH, frequencies, WIDTH, 1};
static struct plan_buffer buffers[] = {{"state", WIDTH}, {"attended", WIDTH}, {"logits", VOCABULARY}};
static struct cache cache = {.kv_heads = 1, .head_size = WIDTH};
static struct op ops[] = {
    {.kind = OP_EMBED, .out = STATE, .in = {NO_BUFFER, NO_BUFFER}, .weight = &embedding},
    {.kind = OP_ROPE, .out = STATE, .in = {STATE, NO_BUFFER}, .rope = &rope},
    {.kind = OP_CACHE_APPEND, .out = NO_BUFFER, .in = {STATE, STATE}},
    {.kind = OP_ATTENTION, .out = ATTENDED, .in = {STATE, NO_BUFFER}, .scale = 0.125F},
    {.kind = OP_MATMUL, .out = LOGITS, .in = {ATTENDED, NO_BUFFER}, .weight = &embedding},
};
static struct model inner = {
    .plan = {ops, buffers, &cache, COUNT_OF(ops), COUNT_OF(buffers), 1, .first_head_op = 4, .logits = LOGITS},
    .trained_context = CONTEXT,
    .tensors = &embedding,
    .n_tensors = 1,
};
static ingot_model model = {.inner = &inner};

static ingot_error err;
static ingot_session *session;
static uint32_t texts[SEQUENCES][CONTEXT];
static float expected[SEQUENCES][CONTEXT][VOCABULARY]; /* from each text alone, a token at a time */
static float logits[SEQUENCES * CONTEXT][VOCABULARY];
static int steps_until_failure;

/* Holds the engine to what backend.h promises of a step, and fails when told to. */
static ingot_status watch_step(struct device *device, const struct step *step, ingot_error *error)
{
    assert_in_range(step->n_rows, 1, session->capacity.rows);
    for (const struct row *row = step->rows; row < step->rows + step->n_rows; row++) {
        assert_true(row->position < session->capacity.context);
        assert_true(row->blocks[row->position / BLOCK_POSITIONS] < session->capacity.blocks);
        if (row > step->rows && row->blocks == row[-1].blocks)
            assert_int_equal(row->position, row[-1].position + 1);
    }
    return --steps_until_failure == 0 ? INGOT_DEVICE : cpu_backend.step(device, step, error);
}

static int open_session(void **state)
{
    (void)state;
    static struct backend watched;
    watched = cpu_backend;
    watched.step = watch_step;
    ingot_session_options options = {.device.threads = 2, .sequences = SEQUENCES};
    assert_ok(ingot_session_open(&model, &options, &session, &err));
    session->device->backend = &watched;
    steps_until_failure = -1;
    return 0;
}

static int close_session(void **state)
{
    (void)state;
    ingot_session_close(session);
    return 0;
}

/* The next `count` tokens of a sequence's own text. */
static ingot_feed next_tokens(size_t index, size_t count, size_t n_logits)
{
    ingot_sequence *sequence = ingot_session_sequence(session, index);
    return (ingot_feed){sequence, texts[index] + ingot_sequence_length(sequence), count, n_logits};
}

static ingot_status step_one(ingot_feed feed)
{
    return ingot_session_step(session, &feed, 1, *logits, &err);
}

static int make_model_and_expectations(void **state)
{
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(embeddings); i++)
        embeddings[i] = (float)(2 * random_fraction(&random) - 1);
    for (size_t i = 0; i < COUNT_OF(frequencies); i++)
        frequencies[i] = 1 / (float)(i + 1);
    assert_ok(plan_check(&inner.plan, &err));
    model.info = model_summary(&inner);

    open_session(state);
    for (size_t index = 0; index < SEQUENCES; index++)
        for (size_t position = 0; position < CONTEXT; position++) {
            texts[index][position] = random_bits(&random) % VOCABULARY;
            assert_ok(step_one(next_tokens(index, 1, 1)));
            memcpy(expected[index][position], *logits, sizeof *logits);
        }
    return close_session(state);
}

/* Runs feeds made by next_tokens, and requires the very same bits as a token at a time. */
static void assert_step_matches(const ingot_feed *feeds, size_t n_feeds)
{
    assert_ok(ingot_session_step(session, feeds, n_feeds, *logits, &err));
    size_t row = 0;
    for (const ingot_feed *feed = feeds; feed < feeds + n_feeds; row += feed++->n_logits) {
        size_t first = ingot_sequence_length(feed->sequence) - feed->n_logits;
        if (feed->n_logits)
            assert_memory_equal(logits[row], expected[feed->sequence - session->sequences][first],
                                feed->n_logits * sizeof *logits);
    }
}

static void logits_do_not_depend_on_how_tokens_are_chunked(void **state)
{
    (void)state;
    const uint32_t chunks[] = {session->capacity.rows, 64, 33, 2};
    for (size_t i = 0; i < COUNT_OF(chunks); i++) {
        session->capacity.rows = MIN(chunks[i], chunks[0]);
        ingot_sequence_truncate(session->sequences, 0);
        assert_step_matches((ingot_feed[]){next_tokens(0, CONTEXT, CONTEXT - 70)}, 1);
    }
}

static void sequences_that_grow_and_shrink_together_stay_apart(void **state)
{
    (void)state;
    uint64_t random = 2;
    for (int round = 0; round < 60; round++) {
        ingot_feed feeds[SEQUENCES];
        for (size_t i = 0; i < SEQUENCES; i++) {
            size_t index = (i + (size_t)round) % SEQUENCES;
            ingot_sequence_truncate(&session->sequences[index], random_bits(&random) % CONTEXT);
            size_t count = random_bits(&random) % (CONTEXT - session->sequences[index].length + 1);
            feeds[i] = next_tokens(index, count, random_bits(&random) % (count + 1));
        }
        assert_step_matches(feeds, SEQUENCES);
        uint32_t held = 0;
        for (size_t i = 0; i < SEQUENCES; i++)
            held += DIV_UP(session->sequences[i].length, BLOCK_POSITIONS);
        assert_int_equal(held + session->pool.n_free, session->capacity.blocks);
    }
}

static void sync_keeps_the_shared_prefix_and_leaves_a_token_to_feed(void **state)
{
    (void)state;
    ingot_sequence *sequence = session->sequences;
    assert_ok(step_one(next_tokens(0, 100, 0)));
    assert_int_equal(ingot_sequence_sync(sequence, texts[0], 200), 100);
    assert_int_equal(ingot_sequence_sync(sequence, texts[0], 100), 99);
    uint32_t edited[100];
    memcpy(edited, texts[0], sizeof edited);
    edited[64] ^= 1;
    assert_int_equal(ingot_sequence_sync(sequence, edited, 100), 64);
    assert_ok(step_one((ingot_feed){sequence, edited + 64, 36, 1}));
    assert_memory_not_equal(*logits, expected[0][99], sizeof *logits);
    assert_int_equal(ingot_sequence_sync(sequence, texts[0], 100), 64);
    assert_step_matches((ingot_feed[]){next_tokens(0, 36, 36)}, 1);
    assert_int_equal(ingot_sequence_sync(sequence, NULL, 0), 0);
}

static void a_failed_step_leaves_every_sequence_as_it_was(void **state)
{
    (void)state;
    assert_ok(step_one(next_tokens(0, 10, 0)));
    session->capacity.rows = 16;
    steps_until_failure = 7;
    ingot_feed feeds[] = {next_tokens(0, 80, 1), next_tokens(1, 80, 1)};
    assert_int_equal(ingot_session_step(session, feeds, 2, *logits, &err), INGOT_DEVICE);
    assert_int_equal(session->sequences[0].length, 10);
    assert_int_equal(session->sequences[1].length, 0);
    assert_int_equal(session->pool.n_free, session->capacity.blocks - 1);
    assert_step_matches(feeds, 2);
}

static void bad_feeds_are_refused(void **state)
{
    (void)state;
    ingot_feed twice[] = {next_tokens(0, 1, 0), next_tokens(1, 1, 0), next_tokens(0, 1, 0)};
    assert_refused(ingot_session_step(session, twice, 3, NULL, &err), INGOT_BAD_ARGUMENT, "same sequence");
    assert_refused(step_one(next_tokens(0, 1, 2)), INGOT_BAD_ARGUMENT, "2 rows of logits");
    assert_refused(step_one((ingot_feed){session->sequences, (uint32_t[]){VOCABULARY}, 1, 0}), INGOT_BAD_ARGUMENT,
                   "token 50");
    assert_refused(step_one((ingot_feed){.sequence = ingot_session_sequence(session, SEQUENCES)}), INGOT_BAD_ARGUMENT,
                   "no sequence");
    assert_ok(step_one(next_tokens(0, CONTEXT, 0)));
    assert_refused(step_one(next_tokens(0, 1, 0)), INGOT_TOO_LONG, "301 tokens, but the context holds 300");
}

static void a_random_cache_is_read_and_matches_no_prompt(void **state)
{
    (void)state;
    ingot_sequence *sequence = session->sequences;
    assert_ok(step_one(next_tokens(0, 130, 0)));
    assert_ok(ingot_sequence_fill_random(sequence, 130, &err));
    assert_ok(step_one(next_tokens(0, 1, 1)));
    assert_memory_not_equal(*logits, expected[0][130], sizeof *logits);
    for (size_t token = 0; token < VOCABULARY; token++)
        assert_true(isfinite(logits[0][token]));
    assert_int_equal(ingot_sequence_sync(sequence, texts[0], 200), 0);
    assert_refused(ingot_sequence_fill_random(sequence, CONTEXT + 1, &err), INGOT_TOO_LONG, "301");
}

#define session_test(test) cmocka_unit_test_setup_teardown(test, open_session, close_session)

int main(void)
{
    const struct CMUnitTest tests[] = {
        session_test(logits_do_not_depend_on_how_tokens_are_chunked),
        session_test(sequences_that_grow_and_shrink_together_stay_apart),
        session_test(sync_keeps_the_shared_prefix_and_leaves_a_token_to_feed),
        session_test(a_failed_step_leaves_every_sequence_as_it_was),
        session_test(bad_feeds_are_refused),
        session_test(a_random_cache_is_read_and_matches_no_prompt),
    };
    return cmocka_run_group_tests(tests, make_model_and_expectations, NULL);
}
