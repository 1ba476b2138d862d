/* Sessions of a real plan that has state and experts, and no cache. */
#include "testing.h"

#include "sketched.h"

enum {
    VOCABULARY = 50,
    WIDTH = 64,
    HEADS = 2,
    SIZE = 32,
    TAPS = 4,
    EXPERTS = 8,
    USED = 2,
    CONTEXT = SKETCHED_CONTEXT,
    PROMPT = 300
};
enum { MIXED = 3 * HEADS * SIZE, STATE_BYTES = 4 * ((TAPS - 1) * MIXED + HEADS * SIZE * SIZE) };

static const char *const devices[] = {"ref", "cpu", "sim"};

static int project(int a, uint32_t outputs)
{
    return sketch_matmul(&sketch, NO_BUFFER, a, random_tensor(&sketch, WEIGHT_F16, outputs, WIDTH, 0.2F));
}

static int make_model(void **state)
{
    (void)state;
    sketch_init(&sketch);
    int x = sketch_embed(&sketch, random_tensor(&sketch, WEIGHT_F16, VOCABULARY, WIDTH, 1));
    x = sketch_matmul(&sketch, NO_BUFFER, x, random_tensor(&sketch, WEIGHT_Q8_0, WIDTH, WIDTH, 0.2F));
    const struct tensor *taps = random_tensor(&sketch, WEIGHT_F32, TAPS, MIXED, 1);
    int mixed = sketch_convolution(&sketch, NO_BUFFER, project(x, MIXED), taps), rates = project(x, HEADS);
    x = sketch_delta_rule(&sketch, NO_BUFFER, mixed, rates, rates,
                          (struct delta_rule){HEADS, HEADS, SIZE, SIZE, false});
    x = sketch_experts(&sketch, x, project(x, EXPERTS), (struct routing){EXPERTS, USED, true}, WEIGHT_F16, SIZE);
    sketch_start_head(&sketch);
    project(x, VOCABULARY);
    return finish_model();
}

static ingot_session *open_on(const char *device)
{
    ingot_session *session;
    assert_ok(
        ingot_session_open(&model, &(ingot_session_options){.device.name = device, .sequences = 2}, &session, &err));
    assert_int_equal(session->info.context, CONTEXT);
    return session;
}

static void feed(ingot_sequence *sequence, const uint32_t *from, size_t count, float *logits)
{
    assert_ok(ingot_session_step(sequence->session, &(ingot_feed){sequence, from, count, 1}, 1, logits, &err));
}

static void going_back_gives_the_bits_of_one_token_at_a_time(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        ingot_session *session = open_on(devices[i]);
        ingot_sequence *plain = &session->sequences[0], *rewound = &session->sequences[1];
        float expected[VOCABULARY], logits[VOCABULARY];
        for (size_t position = 0; position < PROMPT - 5; position++)
            feed(plain, tokens + position, 1, expected);
        feed(rewound, tokens, PROMPT, logits);
        size_t kept = ingot_sequence_sync(rewound, tokens, PROMPT - 5);
        assert_int_equal(kept, PROMPT - 16);
        feed(rewound, tokens + kept, PROMPT - 5 - kept, logits);
        assert_memory_equal(logits, expected, sizeof logits);

        uint32_t draft[5] = {1};
        for (size_t guess = 1; guess < 4; guess++) {
            feed(plain, &draft[guess - 1], 1, expected);
            draft[guess] = (ingot_sampler_pick(greedy, expected) + (guess == 3)) % VOCABULARY;
        }
        ingot_draw draw = {.sampler = greedy};
        assert_ok(ingot_session_draw(session, &(ingot_feed){rewound, draft, 5, 5}, 1, &draw, &err));
        assert_int_equal(draw.n_accepted, 2);
        feed(plain, &draw.token, 1, expected);
        feed(rewound, &draw.token, 1, logits);
        assert_memory_equal(logits, expected, sizeof logits);
        ingot_session_close(session);
    }
}

static void a_random_start_has_a_state_of_zeros_at_every_length(void **state)
{
    (void)state;
    ingot_session *session = open_on("cpu");
    ingot_sequence *sequence = session->sequences;
    float expected[VOCABULARY], logits[VOCABULARY];
    feed(sequence, tokens, 3, expected);
    assert_ok(ingot_sequence_fill_random(sequence, 200, &err));
    for (size_t depth = 200; depth > 0; depth -= 100) {
        ingot_sequence_truncate(sequence, depth);
        assert_int_equal(ingot_sequence_length(sequence), depth);
        feed(sequence, tokens, 3, logits);
        assert_memory_equal(logits, expected, sizeof logits);
    }
    ingot_sequence_truncate(sequence, 102);
    assert_int_equal(ingot_sequence_length(sequence), 100);
    ingot_session_close(session);
}

static void bytes_count_the_state_and_only_the_experts_used(void **state)
{
    (void)state;
    uint64_t halves = WIDTH * (1 + MIXED + HEADS + EXPERTS + VOCABULARY + 3 * USED * SIZE);
    assert_int_equal(model.info.weight_bytes_per_step,
                     2 * halves + WIDTH * WIDTH / 32 * 34 + 4 * (TAPS * MIXED + HEADS));
    assert_int_equal(model.info.state_bytes, STATE_BYTES);

    ingot_session *session = open_on("cpu");
    ingot_feed one = {session->sequences, tokens, 1, 1};
    ingot_draw draw = {.sampler = greedy};
    for (uint64_t state_bytes = 0; state_bytes <= STATE_BYTES; state_bytes += STATE_BYTES) { /* zeros are not read */
        ingot_profile profile;
        assert_ok(ingot_session_profile(session, &one, 1, &draw, &profile, &err));
        uint64_t bytes = 0;
        for (size_t i = 0; i < profile.n_ops; i++) {
            bytes += profile.ops[i].bytes;
            assert_true(profile.ops[i].worker_seconds > 0);
        }
        assert_int_equal(bytes, model.info.weight_bytes_per_step + state_bytes);
        ingot_profile_free(&profile);
    }
    ingot_session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(going_back_gives_the_bits_of_one_token_at_a_time),
        cmocka_unit_test(a_random_start_has_a_state_of_zeros_at_every_length),
        cmocka_unit_test(bytes_count_the_state_and_only_the_experts_used),
    };
    return cmocka_run_group_tests(tests, make_model, free_model);
}
