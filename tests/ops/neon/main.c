/* The op cases on cpu:neon, but for the longest, which emulated floats take minutes over. */
#include "cpu/cpu.h"
#include "ops/cases.h"
#include "testing.h"

int main(void)
{
    for (const struct op_case *c = op_cases; c < op_cases + n_op_cases; c++) {
        if (strstr(c->name, "32768") || strstr(c->name, "many_tiles"))
            continue;
        printf("%-30s ", c->name);
        fflush(stdout);
        struct trial *trial =
            trial_create(&cpu_backend, (struct device_options){.variant = "neon"}, cpu_tolerances[c->rounding]);
        c->run(trial, c);
        assert_true(trial->n_steps > 0);
        printf("worst relative RMS error %.2e\n", trial->worst);
        trial_destroy(trial);
    }
    return 0;
}
