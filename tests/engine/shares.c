/* Sharing a profile's time out among its ops, on spans few enough to work out on paper. */
#include "testing.h"

#include "engine/profile.h"

static ingot_error err;

#define assert_near(found, expected) assert_true(fabs((found) - (expected)) < 1e-12)

/*            0   1   2   3   4   5   6   7   8   9   10
 * worker 0       |------ 0 ------|       |-- 1 --| host
 * worker 1               |---- 1 ----|                    */
static void overlapping_ops_split_their_time_and_gaps_are_barriers(void **state)
{
    (void)state;
    ingot_op_profile ops[3] = {0};
    ingot_span spans[] = {
        {.op = 1, .start = 7, .end = 9},
        {.op = 0, .start = 1, .end = 5, .waits[INGOT_WAIT_WEIGHTS] = 1},
        {.op = 1, .worker = 1, .start = 3, .end = 6, .waits[INGOT_WAIT_CACHE] = 1.5},
    };
    ingot_profile profile = {.seconds = 10,
                             .host_seconds = 1,
                             .ops = ops,
                             .spans = spans,
                             .n_ops = COUNT_OF(ops),
                             .n_spans = COUNT_OF(spans)};
    assert_ok(profile_share_out(&profile, &err));
    assert_near(profile.barrier_seconds, 2);
    assert_near(ops[0].seconds, 3);
    assert_near(ops[0].waits[INGOT_WAIT_WEIGHTS], 0.75);
    assert_near(ops[1].seconds, 4);
    assert_near(ops[1].worker_seconds, 5);
    assert_near(ops[1].waits[INGOT_WAIT_CACHE], 1);
    assert_near(ops[2].seconds, 0);
}

static void empty_spans_get_nothing_and_waits_never_pass_their_span(void **state)
{
    (void)state;
    ingot_op_profile ops[2] = {0};
    ingot_span spans[] = {
        {.op = 0, .start = 0, .end = 0, .waits[INGOT_WAIT_OPERANDS] = 1},
        {.op = 1, .start = 0, .end = 2, .waits = {[INGOT_WAIT_WEIGHTS] = 3, [INGOT_WAIT_OPERANDS] = 1}},
        {.op = 0, .start = 2, .end = 2},
    };
    ingot_profile profile = {
        .seconds = 2, .ops = ops, .spans = spans, .n_ops = COUNT_OF(ops), .n_spans = COUNT_OF(spans)};
    assert_ok(profile_share_out(&profile, &err));
    assert_near(profile.barrier_seconds, 0);
    assert_near(ops[0].seconds + ops[0].waits[INGOT_WAIT_OPERANDS], 0);
    assert_near(ops[1].waits[INGOT_WAIT_WEIGHTS], 1.5);
    assert_near(ops[1].waits[INGOT_WAIT_OPERANDS], 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_ops_split_their_time_and_gaps_are_barriers),
        cmocka_unit_test(empty_spans_get_nothing_and_waits_never_pass_their_span),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
