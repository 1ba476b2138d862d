/* test_ops BACKEND[:VARIANT] [PATTERN]: holds a back end to fp64 on every case, or on those that match, as in
 * 'matmul_*'. On sim, INGOT_TEST_SEED seeds the hazard checks. */
#include <stdio.h>
#include <stdlib.h>

#include "cpu/cpu.h"
#include "cpu/kernels/kernels.h"
#include "cuda/cuda.h"
#include "ops/cases.h"
#include "tensix/tensix.h"
#include "testing.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

/* Each row's relative RMS error, for each kind of rounding. */
static const double ref_tolerances[ROUNDING_COUNT] = {3e-6, 1e-5, 3e-6, 3e-6};
static const double bf16_dot_tolerance = 8e-3; /* as for a half cache, but that BF16 has 3 bits fewer */
static const double tensix_tolerances[ROUNDING_COUNT] = {1e-2, 1e-2, 1e-2, 1e-2};

static const struct subject {
    const struct backend *backend;
    const double *tolerances;
    bool is_tensix;
    const char *library_variable; /* for a simulator: the environment variable that names it */
    const struct leeway *leeway;
} subjects[] = {
    {&ref_backend, ref_tolerances, .is_tensix = false},
    {&cpu_backend, cpu_tolerances, .is_tensix = false},
    {&cuda_backend, cuda_tolerances, .leeway = &cuda_leeway},
    {&sim_backend, tensix_tolerances, .is_tensix = true},
    {&ttsim_backend, tensix_tolerances, .is_tensix = true, .library_variable = "TT_METAL_SIMULATOR"},
};

static const struct subject *subject;
static struct device_options options = {.hazard_seed = 1};
static struct trial *trial;

static void run_case(void **state)
{
    const struct op_case *c = *state;
    bool rounds =
        c->bf16_inputs && subject->backend == &cpu_backend && kernels_for(options.variant)->prepare[INPUT_BF16];
    trial = trial_create(subject->backend, options, rounds ? bf16_dot_tolerance : subject->tolerances[c->rounding]);
    if (subject->leeway)
        trial->leeway = *subject->leeway;
    c->run(trial, c);
    assert_true(trial->n_steps > 0);
}

static int finish_case(void **state)
{
    const struct op_case *c = *state;
    print_message("%-30s worst relative RMS error %.2e\n", c->name, trial->worst);
    trial_destroy(trial);
    return 0;
}

static int run_cases(void)
{
    struct CMUnitTest *tests = calloc(n_op_cases, sizeof *tests);
    if (!tests)
        return EXIT_FAILURE;
    size_t n_tests = 0;
    for (const struct op_case *c = op_cases; c < op_cases + n_op_cases; c++)
        if (!c->host_only || !subject->is_tensix)
            tests[n_tests++] = (struct CMUnitTest){c->name, run_case, NULL, finish_case, (void *)c};
    int failures = _cmocka_run_group_tests(subject->backend->name, tests, n_tests, NULL, NULL);
    free(tests);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Whether this machine lacks the subject; says so if it does. A simulator that is named has to work. */
static bool is_absent(void)
{
    if (subject->library_variable) {
        bool unset = !options.library || !*options.library;
        if (unset)
            printf("skipped: %s is not set\n", subject->library_variable);
        return unset;
    }
    ingot_error err;
    struct device *device;
    ingot_status status = subject->backend->open(&options, &device, &err);
    if (status == INGOT_OK)
        subject->backend->close(device);
    else if (status == INGOT_UNSUPPORTED)
        printf("skipped: %s\n", err.message);
    return status == INGOT_UNSUPPORTED;
}

int main(int argc, char **argv)
{
    char *colon = argc > 1 ? strchr(argv[1], ':') : NULL;
    if (colon) {
        *colon = '\0';
        options.variant = colon + 1;
    }
    for (size_t i = 0; argc > 1 && i < COUNT_OF(subjects); i++)
        if (strcmp(argv[1], subjects[i].backend->name) == 0)
            subject = &subjects[i];
    if (!subject || argc > 3) {
        fputs("usage: test_ops BACKEND[:VARIANT] [PATTERN]\nback ends:", stderr);
        for (size_t i = 0; i < COUNT_OF(subjects); i++)
            fprintf(stderr, " %s", subjects[i].backend->name);
        fputs("\n", stderr);
        return EXIT_USAGE;
    }
    if (subject->library_variable)
        options.library = getenv(subject->library_variable);
    const char *seed = getenv("INGOT_TEST_SEED");
    if (seed)
        options.hazard_seed = strtoull(seed, NULL, 10);
    if (is_absent())
        return EXIT_SKIPPED;
    if (argc == 3)
        cmocka_set_test_filter(argv[2]);
    return run_cases();
}
