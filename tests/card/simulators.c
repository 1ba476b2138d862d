/* The examination of the two simulators. */
#include <stdlib.h>

#include "card/examination.h"
#include "tensix/tensix.h"

static const char *examine(const struct backend *backend, struct device_options options)
{
    ingot_error err;
    static char transcript[TRANSCRIPT_BYTES];
    transcript[0] = '\0';
    assert_ok(backend->examine(&options, add_finding, transcript, &err));
    for (enum op_kind kind = 0; kind < OP_KIND_COUNT; kind++)
        if (kind != OP_CACHE_APPEND && kind != OP_TO_EXPERTS && kind != OP_FROM_EXPERTS)
            assert_says(transcript, op_name(kind));
    return transcript;
}

static void test_p150(void **state)
{
    (void)state;
    const char *transcript = examine(&sim_backend, (struct device_options){.timing_only = true});
    assert_says(transcript, "harvesting: 120 cores (columns 0xfff), 8 DRAM banks (0xff)");
    assert_says(transcript, "of 512 GB/s, modelled");
}

static void test_p100_with_hazard_checks(void **state)
{
    (void)state;
    const char *transcript = examine(&sim_backend, (struct device_options){.variant = "p100", .hazard_seed = 1});
    assert_says(transcript, "7 DRAM banks");
    assert_says(transcript, "of 448 GB/s, modelled");
}

static void test_ttsim(void **state)
{
    (void)state;
    const char *library = getenv("TT_METAL_SIMULATOR");
    if (!library || !*library) {
        print_message("skipped: TT_METAL_SIMULATOR is not set\n");
        skip();
    }
    assert_says(examine(&ttsim_backend, (struct device_options){.library = library}), "bandwidth: not measured");
}

static void test_a_simulator_that_does_not_open(void **state)
{
    (void)state;
    ingot_error err;
    char transcript[TRANSCRIPT_BYTES] = "";
    assert_refused(ttsim_backend.examine(&(struct device_options){0}, add_finding, transcript, &err), INGOT_DEVICE,
                   "driver: set TT_METAL_SIMULATOR");
    assert_string_equal(transcript, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_p150),
        cmocka_unit_test(test_p100_with_hazard_checks),
        cmocka_unit_test(test_ttsim),
        cmocka_unit_test(test_a_simulator_that_does_not_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
