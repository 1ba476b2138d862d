/* Many answers in one session, against each alone. The scripted device fails a row that reads another's cache or state.
 */
#include "testing.h"

#include "base/random.h"
#include "scripted.h"

enum { SYSTEM = 200, AMPLE_MEMORY = 1 << 20, STATE_BYTES = 16 };

static ingot_error err;

struct client {
    uint32_t text[SCRIPT_CONTEXT];
    size_t length;
    ingot_sampler *sampler, *twin;
    ingot_answer *answer;
};

/* Every prompt starts with the same SYSTEM tokens, and then goes the way of its topic. */
static void extend(struct client *client, size_t length, uint64_t topic)
{
    for (; client->length < length; client->length++) {
        uint64_t random = client->length + (client->length < SYSTEM ? 0 : topic << 32);
        client->text[client->length] = 1 + random_bits(&random) % (SCRIPT_VOCABULARY - 1);
    }
}

static void ask(ingot_session *session, struct client *client, size_t n_tokens, uint64_t seed)
{
    ingot_sampler_options sampling = {.top_k = 20,
                                      .top_p = 1,
                                      .temperature = seed % 2,
                                      .seed = seed,
                                      .frequency_penalty = seed % 3 == 0,
                                      .repeat_penalty = seed % 5 == 0 ? 1.5 : 1};
    client->sampler = scripted_sampler(sampling);
    client->twin = scripted_sampler(sampling);
    ingot_sequence *sequence = ingot_session_idle_sequence(session, client->text, client->length);
    ingot_answer_options options = {client->sampler, n_tokens, .ignore_end = true, .reads_only = n_tokens == 0};
    assert_ok(ingot_answer_open(sequence, client->text, client->length, &options, &client->answer, &err));
}

/* Returns whether it has finished. */
static bool check_tokens(struct client *client)
{
    for (uint32_t token; (token = ingot_answer_take(client->answer)) != INGOT_NO_TOKEN; client->length++) {
        script_continue(client->twin, client->text, client->length, 1);
        assert_int_equal(token, client->text[client->length]);
    }
    return ingot_answer_describe(client->answer)->finish != INGOT_UNFINISHED;
}

/* Returns how much of its prompt was cached. */
static size_t hang_up(struct client *client)
{
    size_t n_cached = ingot_answer_describe(client->answer)->n_cached;
    ingot_answer_close(client->answer);
    ingot_sampler_close(client->sampler);
    ingot_sampler_close(client->twin);
    client->answer = NULL;
    return n_cached;
}

static size_t take_turn(ingot_session *session, struct client *client, size_t n_tokens)
{
    ask(session, client, n_tokens, 1);
    while (!check_tokens(client))
        assert_ok(ingot_answers_advance(&client->answer, 1, &err));
    return hang_up(client);
}

static ingot_session *open_session(bool has_state, uint32_t cache_tokens)
{
    scripted_reset(script_noise);
    scripted.state_bytes = has_state ? STATE_BYTES : 0;
    scripted.info.memory_bytes = cache_tokens ? cache_tokens * SCRIPT_TOKEN_BYTES : AMPLE_MEMORY;
    scripted.pools_cache = cache_tokens > 0;
    return scripted_open(SCRIPT_CONTEXT);
}

static void close_session(ingot_session *session)
{
    for (uint32_t i = 0; i < SCRIPT_SEQUENCES; i++)
        ingot_sequence_truncate(&session->sequences[i], 0);
    assert_int_equal(session->pool.n_free, session->pool.n_blocks);
    assert_int_equal(session->slots.n_free, session->slots.n_blocks);
    ingot_session_close(session);
}

/* Clients come, go on with their conversations, take some of them back, and hang up, all at random. */
static void run_crowd(ingot_session *session, uint64_t random)
{
    static struct client clients[2 * SCRIPT_SEQUENCES];
    struct client *running[SCRIPT_SEQUENCES];
    ingot_answer *answers[SCRIPT_SEQUENCES];
    size_t count = 0, finished = 0;
    memset(clients, 0, sizeof clients);
    while (finished < 25 || count > 0) {
        struct client *client = &clients[random_bits(&random) % COUNT_OF(clients)];
        if (finished < 25 && count < SCRIPT_SEQUENCES && !client->answer) {
            client->length -= random_bits(&random) % 3 ? 0 : random_bits(&random) % (client->length + 1);
            client->length = client->length > 600 ? 0 : client->length;
            extend(client, client->length + 1 + random_bits(&random) % 300, random_bits(&random) % 2);
            ask(session, running[count++] = client, random_bits(&random) % 90, random_bits(&random));
        }
        for (size_t i = 0; i < count; i++)
            answers[i] = running[i]->answer;
        assert_ok(ingot_answers_advance(answers, count, &err));
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            bool has_finished = check_tokens(running[i]);
            finished += has_finished;
            if (has_finished || random_bits(&random) % 200 == 0)
                hang_up(running[i]);
            else
                running[kept++] = running[i];
        }
        count = kept;
    }
}

static void each_answer_is_what_it_would_be_alone(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 24; seed++) {
        ingot_session *session = open_session(seed % 2, seed % 3 ? 1500 : 0);
        assert_true(session->info.cache_tokens < (seed % 3 ? 2 : 4) * SCRIPT_CONTEXT);
        session->device->info.exact_rows = seed % 4 < 2 ? 32 : session->device->info.max_rows;
        run_crowd(session, seed);
        close_session(session);
    }
}

static void a_later_turn_reads_only_what_is_new(void **state)
{
    (void)state;
    for (int has_state = 0; has_state < 2; has_state++) {
        ingot_session *session = open_session(has_state, 0);
        struct client chat = {0}, stranger = {0};
        extend(&chat, 500, 1);
        assert_int_equal(take_turn(session, &chat, 50), 0);
        extend(&stranger, 300, 2);
        take_turn(session, &stranger, 5);
        extend(&chat, 600, 1);
        assert_int_equal(take_turn(session, &chat, 50), 549);

        chat.length = 597; /* the template drops the reasoning, and the end of the prompt that opened it */
        extend(&chat, 700, 3);
        assert_int_equal(take_turn(session, &chat, 5), has_state ? 584 : 597);
        close_session(session);
    }
}

/* A recurrent model has a state at the branch only once a second prompt has shown where that is. */
static void strangers_share_a_system_prompt(void **state)
{
    (void)state;
    for (int has_state = 0; has_state < 2; has_state++) {
        ingot_session *session = open_session(has_state, 0);
        for (uint64_t topic = 0; topic < 8; topic++) {
            struct client client = {0};
            extend(&client, 900, topic);
            size_t n_cached = take_turn(session, &client, 3);
            if (topic > (uint64_t)has_state)
                assert_in_range(n_cached, SYSTEM / BLOCK_POSITIONS * BLOCK_POSITIONS, SYSTEM);
        }
        close_session(session);
    }
}

static void a_long_prompt_holds_nobody_up(void **state)
{
    (void)state;
    ingot_session *session = open_session(false, 0);
    struct client reader = {0}, talker = {0};
    extend(&reader, 900, 1);
    extend(&talker, 10, 2);
    ask(session, &reader, 1, 1);
    ask(session, &talker, 50, 1);
    for (size_t step = 1; !check_tokens(&reader); step++) {
        assert_ok(ingot_answers_advance((ingot_answer *[]){reader.answer, talker.answer}, 2, &err));
        assert_false(check_tokens(&talker));
        assert_int_equal(talker.length, 10 + step);
        assert_true(session->sequences[0].length <= step * session->capacity.rows);
    }
    hang_up(&reader);
    hang_up(&talker);
    close_session(session);
}

static void feeds_past_a_pooled_cache_are_refused(void **state)
{
    (void)state;
    ingot_session *session = open_session(false, 1500);
    struct client client = {0};
    extend(&client, 900, 1);
    assert_ok(ingot_session_step(session, &(ingot_feed){session->sequences, client.text, 900, 0}, 1, NULL, &err));
    assert_refused(
        ingot_session_step(session, &(ingot_feed){session->sequences + 1, client.text, 900, 0}, 1, NULL, &err),
        INGOT_NO_MEMORY, "the cache's 1088 tokens");
    close_session(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_answer_is_what_it_would_be_alone), cmocka_unit_test(a_later_turn_reads_only_what_is_new),
        cmocka_unit_test(strangers_share_a_system_prompt),       cmocka_unit_test(a_long_prompt_holds_nobody_up),
        cmocka_unit_test(feeds_past_a_pooled_cache_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
