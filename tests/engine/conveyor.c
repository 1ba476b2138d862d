/* The conveyor, with more threads than the machine may have. */
#include "testing.h"

#include "base/conveyor.h"
#include "base/error.h"

enum { COUNT = 5000 };

static ingot_error err;

struct tally {
    size_t taken, failing;
};

static void make_square(void *context, size_t index, void *slot)
{
    (void)context;
    *(size_t *)slot = index * index;
}

static ingot_status take_square(void *context, size_t index, const void *slot, ingot_error *failure)
{
    struct tally *tally = context;
    assert_int_equal(index, tally->taken++);
    assert_int_equal(*(const size_t *)slot, index * index);
    return index == tally->failing ? FAIL(failure, INGOT_IO, "no room") : INGOT_OK;
}

static void things_arrive_in_order_until_one_fails(void **state)
{
    (void)state;
    for (uint32_t threads = 0; threads < 40; threads = 2 * threads + 1) {
        struct tally tally = {0, COUNT};
        struct conveyor squares = {COUNT, sizeof(size_t), make_square, take_square, &tally};
        assert_ok(conveyor_run(&squares, threads, &err));
        assert_int_equal(tally.taken, COUNT);
        tally = (struct tally){0, 100};
        assert_refused(conveyor_run(&squares, threads, &err), INGOT_IO, "no room");
        assert_int_equal(tally.taken, 101);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(things_arrive_in_order_until_one_fails)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
