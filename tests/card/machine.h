/* cmocka's set-up and tear-down for a test on the stand-in. Whatever the test did, the card must be left clean. */
#pragma once

#include "card/stand_in.h"
#include "ops/harness/trial.h"
#include "tensix/tensix.h"
#include "testing.h"

/* The state is a trial on the card. */
static inline int start_machine(void **state, struct sim_options options)
{
    stand_in_create(options);
    *state = trial_create(&tt_backend, (struct device_options){0}, 1e-2);
    return 0;
}

static inline int start_checked_machine(void **state)
{
    return start_machine(state, (struct sim_options){.check_hazards = true, .seed = 1});
}

static inline int start_unchecked_machine(void **state)
{
    return start_machine(state, (struct sim_options){0});
}

static inline int end_machine(void **state)
{
    trial_destroy(*state);
    assert_string_equal(stand_in.violation, "");
    if (sim_report(stand_in.sim) && !stand_in.is_removed)
        fail_msg("%s", sim_report(stand_in.sim));
    assert_false(stand_in.is_open);
    assert_true(stand_in.is_removed || !(stand_in.power & FULL_CLOCK));
    stand_in_destroy();
    return 0;
}

/* The second is for tests that stop cores in mid-step, which the hazard checks rightly object to, or that are long. */
#define CHECKED(test) cmocka_unit_test_setup_teardown(test, start_checked_machine, end_machine)
#define UNCHECKED(test) cmocka_unit_test_setup_teardown(test, start_unchecked_machine, end_machine)
