#include "model/plan.h"

#include "checks.h"

enum { WIDE, NARROW, OTHER, UNWRITTEN };

static const float values[8 * 8];
static const struct tensor square = {"square", WEIGHT_F32, 8, 8, .data = values},
                           narrowing = {"narrowing", WEIGHT_F32, 4, 8, .data = values};

/* Checks a plan that fills three buffers and then runs `op`. */
static ingot_status check_with(struct op op, uint32_t first_head_op, int logits, ingot_error *err)
{
    struct plan_buffer buffers[] = {{"wide", 8}, {"narrow", 4}, {"other", 8}, {"unwritten", 8}};
    struct cache cache = {2, 4};
    struct op ops[] = {
        {OP_EMBED, WIDE, .weight = &square},
        {OP_MATMUL, NARROW, {WIDE}, .weight = &narrowing},
        {OP_MATMUL, OTHER, {WIDE}, .weight = &square},
        op,
    };
    struct plan plan = {ops, buffers, &cache, COUNT_OF(ops), COUNT_OF(buffers), 1, first_head_op, .logits = logits};
    return plan_check(&plan, err);
}

static void faults_are_named(void **state)
{
    (void)state;
    static const struct rope odd_heads = {ROPE_HALVES, 6, values, 6, 1};
    static const struct {
        struct op op;
        const char *words;
    } cases[] = {
        {{OP_KIND_COUNT, .out = WIDE}, "no known kind"},
        {{OP_ADD, WIDE, .in = {WIDE, UNWRITTEN}}, "before it is written"},
        {{OP_ADD, WIDE, .in = {WIDE, NO_BUFFER}}, "reads no valid buffer"},
        {{OP_ADD, 4, .in = {WIDE, WIDE}}, "writes no valid buffer"},
        {{OP_MATMUL, WIDE, {WIDE}, .weight = &square}, "in place"},
        {{OP_MATMUL, OTHER, {WIDE}, .weight = NULL}, "no valid weight"},
        {{OP_ROPE, WIDE, {WIDE}, .rope = NULL}, "no frequencies"},
        {{OP_ATTENTION, OTHER, {WIDE}, .cache = 1}, "no valid cache"},
        {{OP_ATTENTION, OTHER, {WIDE}, .scale = NAN}, "out of range"},
        {{OP_EMBED, NARROW, .weight = &square}, "(embed) has shapes"},
        {{OP_RMS_NORM, WIDE, {WIDE}, .weight = &square}, "(rms_norm) has shapes"},
        {{OP_MATMUL, OTHER, {WIDE}, .weight = &narrowing}, "(matmul) has shapes"},
        {{OP_ROPE, WIDE, {WIDE}, .rope = &odd_heads}, "(rope) has shapes"},
        {{OP_CACHE_APPEND, NO_BUFFER, .in = {NARROW, NARROW}}, "(cache_append) has shapes"},
        {{OP_ATTENTION, NARROW, .in = {WIDE}}, "(attention) has shapes"},
        {{OP_SWIGLU, WIDE, .in = {WIDE, NARROW}}, "(swiglu) has shapes"},
    };
    ingot_error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(check_with(cases[i].op, 4, WIDE, &err), INGOT_BAD_ARGUMENT, cases[i].words);

    const struct op sound = {OP_CACHE_APPEND, NO_BUFFER, .in = {WIDE, OTHER}};
    assert_ok(check_with(sound, 4, WIDE, &err));
    assert_refused(check_with(sound, 3, WIDE, &err), INGOT_BAD_ARGUMENT, "cache in the head");
    assert_refused(check_with(sound, 5, WIDE, &err), INGOT_BAD_ARGUMENT, "past its last op");
    assert_refused(check_with(sound, 4, UNWRITTEN, &err), INGOT_BAD_ARGUMENT, "never writes its logits");
    assert_refused(check_with(sound, 4, NO_BUFFER, &err), INGOT_BAD_ARGUMENT, "no buffer for its logits");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(faults_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
