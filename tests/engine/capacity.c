/* How much room a session gets, and the pool that hands it out. */
#include "testing.h"

#include "engine/session.h"

/* A block of 64 positions takes one mebibyte. */
static const ingot_model_info model = {
    .trained_context = 8000,
    .weight_bytes = 1000 * MEBIBYTE,
    .cache_bytes_per_token = MEBIBYTE / BLOCK_POSITIONS,
};

static ingot_error err;
static struct capacity capacity;

static ingot_status fit_model(const ingot_model_info *info, uint64_t free_mebibytes, ingot_session_options options)
{
    ingot_device_info device = {.name = "card", .memory_bytes = free_mebibytes * MEBIBYTE, .max_rows = 32};
    return session_capacity(info, &device, &options, &capacity, &err);
}

static ingot_status fit(uint64_t free_mebibytes, ingot_session_options options)
{
    return fit_model(&model, free_mebibytes, options);
}

static void assert_capacity(struct capacity expected)
{
    assert_memory_equal(&capacity, &expected, sizeof expected);
}

static void the_default_context_is_the_trained_one_or_what_fits(void **state)
{
    (void)state;
    assert_ok(fit(9000, (ingot_session_options){0}));
    assert_capacity((struct capacity){.rows = 32, .sequences = 1, .context = 8000, .blocks = 125});
    assert_ok(fit(1040, (ingot_session_options){0}));
    assert_capacity((struct capacity){.rows = 32, .sequences = 1, .context = 30 * 64, .blocks = 30});
    assert_ok(fit(1040, (ingot_session_options){.sequences = 4}));
    assert_capacity((struct capacity){.rows = 32, .sequences = 4, .context = 7 * 64, .blocks = 28});
}

static void no_more_is_reserved_than_will_be_used(void **state)
{
    (void)state;
    assert_ok(fit(9000, (ingot_session_options){.prompt_tokens = 5, .total_tokens = 9}));
    assert_capacity((struct capacity){.rows = 9, .sequences = 1, .context = 9, .blocks = 1});
    assert_ok(fit(9000, (ingot_session_options){.sequences = 40, .context = 65, .total_tokens = 500}));
    assert_capacity((struct capacity){.rows = 32, .sequences = 32, .context = 65, .blocks = 80});
}

static void what_does_not_fit_is_refused_with_the_numbers(void **state)
{
    (void)state;
    assert_refused(fit(900, (ingot_session_options){0}), INGOT_NO_MEMORY, "need 1000 MiB");
    assert_refused(fit(1040, (ingot_session_options){.context = 6400}), INGOT_NO_MEMORY,
                   "6400 needs 100 MiB, but card has 1040 MiB free");
    assert_refused(fit(9000, (ingot_session_options){.prompt_tokens = 8001, .total_tokens = 8100}), INGOT_TOO_LONG,
                   "8001 tokens, but the context holds 8000");
    assert_refused(fit(9000, (ingot_session_options){.context = UINT32_MAX}), INGOT_BAD_ARGUMENT, "limit");
    assert_refused(fit(9000, (ingot_session_options){.sequences = UINT32_MAX}), INGOT_BAD_ARGUMENT, "limit");
}

static void slots_of_state_are_fitted_with_the_context(void **state)
{
    (void)state;
    ingot_model_info hybrid = model;
    hybrid.state_bytes = 150 * MEBIBYTE;
    assert_ok(fit_model(&hybrid, 30000, (ingot_session_options){0}));
    assert_capacity((struct capacity){32, 1, 8000, 125, .slots = 3 + 2048 / 150});
    assert_ok(fit_model(&hybrid, 30000, (ingot_session_options){.sequences = 4}));
    assert_int_equal(capacity.slots, 9 + 4 * (2048 / 600));
    assert_ok(fit_model(&hybrid, 30000, (ingot_session_options){.total_tokens = 7}));
    assert_int_equal(capacity.slots, 3);
    assert_ok(fit_model(&hybrid, 1530, (ingot_session_options){0}));
    assert_capacity((struct capacity){32, 1, 50 * 64, 50, .slots = 3});
    assert_ok(fit_model(&hybrid, 9450, (ingot_session_options){.context = 7600 * 64}));
    assert_int_equal(capacity.slots, 3 + 1);
    assert_refused(fit_model(&hybrid, 1500, (ingot_session_options){.context = 6400}), INGOT_NO_MEMORY,
                   "6400 needs 550 MiB");

    hybrid.cache_bytes_per_token = 0;
    assert_ok(fit_model(&hybrid, 1450, (ingot_session_options){0}));
    assert_capacity((struct capacity){32, 1, 8000, 125, .slots = 3});
    assert_refused(fit_model(&hybrid, 1449, (ingot_session_options){0}), INGOT_NO_MEMORY, "needs 450 MiB");
}

static void the_pool_hands_out_each_block_once(void **state)
{
    (void)state;
    struct block_pool pool;
    assert_ok(block_pool_init(&pool, 4, &err));
    for (uint32_t block = 0; block < 4; block++)
        assert_int_equal(block_pool_take(&pool), block);
    block_pool_release(&pool, 1);
    block_pool_release(&pool, 3);
    assert_int_equal(block_pool_take(&pool), 3);
    assert_int_equal(block_pool_take(&pool), 1);
    assert_int_equal(pool.n_free, 0);
    block_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_context_is_the_trained_one_or_what_fits),
        cmocka_unit_test(no_more_is_reserved_than_will_be_used),
        cmocka_unit_test(what_does_not_fit_is_refused_with_the_numbers),
        cmocka_unit_test(slots_of_state_are_fitted_with_the_context),
        cmocka_unit_test(the_pool_hands_out_each_block_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
