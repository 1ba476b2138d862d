/* A session's clock and its profile, with one layer of a Llama. */
#include "testing.h"

#include "cpu/cpu.h"
#include "sketched.h"

enum {
    VOCABULARY = 200,
    WIDTH = 256,
    KV_HEADS = 2,
    HEAD_SIZE = 64,
    CONTEXT = SKETCHED_CONTEXT,
    SEQUENCES = 2,
    PROMPT = 40
};

static float logits[SEQUENCES][VOCABULARY];

static int project(enum weight_type type, int a, uint32_t outputs)
{
    uint32_t inputs = sketch.plan.buffers[a].width;
    return sketch_matmul(&sketch, NO_BUFFER, a, random_tensor(&sketch, type, outputs, inputs, 1 / sqrtf(inputs)));
}

/* Every op, and a matmul of every type. */
static int make_model(void **state)
{
    (void)state;
    sketch_init(&sketch);
    const struct rope *rope = sketch_rope(&sketch, ROPE_HALVES, HEAD_SIZE, 1e4);
    uint32_t cache = sketch_cache(&sketch, KV_HEADS, HEAD_SIZE);
    int x = sketch_embed(&sketch, random_tensor(&sketch, WEIGHT_Q8_0, VOCABULARY, WIDTH, 1));
    int normed = sketch_rms_norm(&sketch, NO_BUFFER, x, random_tensor(&sketch, WEIGHT_F32, 1, WIDTH, 1), 1e-5F);
    int queries = sketch_turn(&sketch, NO_BUFFER, project(WEIGHT_BF16, normed, WIDTH), rope);
    int keys = sketch_turn(&sketch, NO_BUFFER, project(WEIGHT_F16, normed, KV_HEADS * HEAD_SIZE), rope);
    sketch_append(&sketch, keys, project(WEIGHT_F32, normed, KV_HEADS * HEAD_SIZE), cache);
    int attended = sketch_attention(&sketch, NO_BUFFER, queries, cache);
    sketch_pairwise(&sketch, OP_SWIGLU, attended, attended, project(WEIGHT_Q4_0, attended, WIDTH));
    sketch_pairwise(&sketch, OP_ADD, x, x, attended);
    sketch_start_head(&sketch);
    project(WEIGHT_Q8_0, x, VOCABULARY);
    return finish_model();
}

static ingot_session *open_on(ingot_device_options device)
{
    ingot_session *session;
    assert_ok(ingot_session_open(&model, &(ingot_session_options){device, .sequences = SEQUENCES}, &session, &err));
    return session;
}

static ingot_device_time time_of(ingot_session *session, const ingot_feed *feeds, size_t n_feeds)
{
    ingot_device_time start = ingot_session_time(session);
    assert_ok(ingot_session_step(session, feeds, n_feeds, *logits, &err));
    ingot_device_time end = ingot_session_time(session);
    return (ingot_device_time){end.seconds - start.seconds, end.dram_busy_seconds - start.dram_busy_seconds};
}

enum { PREFILL, DECODE, DEEP_BATCH, SHAPES };

static void time_shapes(const char *board, bool timing_only, ingot_device_time times[SHAPES])
{
    ingot_session *session = open_on((ingot_device_options){board, .timing_only = timing_only});
    ingot_sequence *first = ingot_session_sequence(session, 0), *second = ingot_session_sequence(session, 1);
    assert_ok(ingot_sequence_fill_random(second, 300, &err));
    times[PREFILL] = time_of(session, &(ingot_feed){first, tokens, PROMPT, 1}, 1);
    times[DECODE] = time_of(session, &(ingot_feed){first, tokens, 1, 1}, 1);
    times[DEEP_BATCH] = time_of(session, (ingot_feed[]){{first, tokens, 1, 1}, {second, tokens, 1, 1}}, 2);
    ingot_session_close(session);
}

/* The two runs load for different times, so their clocks round differently. This is a thousandth of a cycle. */
#define assert_same_cycles(found, expected) assert_true(fabs((found) - (expected)) < 7e-13)

static void skipping_the_arithmetic_changes_no_cycle(void **state)
{
    (void)state;
    static const char *const boards[] = {"sim:p150", "sim:p100"};
    for (size_t board = 0; board < COUNT_OF(boards); board++) {
        ingot_device_time full[SHAPES], skipped[SHAPES];
        time_shapes(boards[board], false, full);
        time_shapes(boards[board], true, skipped);
        for (size_t shape = 0; shape < SHAPES; shape++) {
            assert_true(0 < full[shape].dram_busy_seconds && full[shape].dram_busy_seconds < full[shape].seconds);
            assert_same_cycles(skipped[shape].seconds, full[shape].seconds);
            assert_same_cycles(skipped[shape].dram_busy_seconds, full[shape].dram_busy_seconds);
        }
    }
}

static void a_profiled_step_gives_the_same_token_and_cache(void **state)
{
    (void)state;
    static const ingot_device_options devices[] = {{"cpu", .threads = 3}, {.name = "ref"}, {"sim", .hazard_seed = 1}};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        ingot_session *session = open_on(devices[i]);
        ingot_feed plain = {ingot_session_sequence(session, 0), tokens, PROMPT, 1}, profiled = plain;
        profiled.sequence = ingot_session_sequence(session, 1);
        ingot_profile profile;
        ingot_draw draw = {.sampler = greedy};
        assert_ok(ingot_session_profile(session, &profiled, 1, &draw, &profile, &err));
        assert_ok(ingot_session_step(session, &plain, 1, *logits, &err));
        assert_int_equal(draw.token, ingot_sampler_pick(greedy, *logits));
        assert_int_equal(ingot_sequence_length(profiled.sequence), PROMPT);

        plain.n_tokens = profiled.n_tokens = 1;
        assert_ok(ingot_session_step(session, (ingot_feed[]){plain, profiled}, 2, *logits, &err));
        assert_memory_equal(logits[0], logits[1], sizeof *logits);
        ingot_profile_free(&profile);
        ingot_session_close(session);
    }
}

/* As a device that has fused the whole plan into its first op. */
static ingot_status report_one_span(struct device *device, const struct step *step, span_handler *handle, void *context,
                                    ingot_error *error)
{
    handle(context, &(struct op_span){.op = inner.plan.ops, .start = 1, .end = 3});
    return cpu_backend.step(device, step, error);
}

static void an_op_without_spans_keeps_its_bytes(void **state)
{
    (void)state;
    struct backend fusing = cpu_backend;
    fusing.profile = report_one_span;
    ingot_session *session = open_on((ingot_device_options){"cpu", .threads = 1});
    session->device->backend = &fusing;
    ingot_profile profile;
    ingot_feed feed = {ingot_session_sequence(session, 0), tokens, 1, 1};
    assert_ok(ingot_session_profile(session, &feed, 1, &(ingot_draw){.sampler = greedy}, &profile, &err));
    assert_true(profile.seconds == 3 && profile.barrier_seconds == 1 && profile.ops[0].seconds == 2);
    const ingot_op_profile *last_matmul = &profile.ops[inner.plan.n_ops - 1];
    assert_true(last_matmul->seconds == 0);
    assert_int_equal(last_matmul->bytes, VOCABULARY * WIDTH / 32 * 34);
    ingot_profile_free(&profile);
    ingot_session_close(session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipping_the_arithmetic_changes_no_cycle),
        cmocka_unit_test(a_profiled_step_gives_the_same_token_and_cache),
        cmocka_unit_test(an_op_without_spans_keeps_its_bytes),
    };
    return cmocka_run_group_tests(tests, make_model, free_model);
}
