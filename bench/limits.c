/* Prints the two limits of this machine as JSON: bytes read a second, and products of bytes a second.
 *
 *     limits THREADS [INSTRUCTION_SET] */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "cpu/cpu.h"
#include "cpu/kernels/kernels.h"
#include "cpu/pool.h"

enum { TASK_PRODUCTS = 1 << 30, TASKS_PER_THREAD = 100 };

static void spin(const void *kernels, uint32_t task)
{
    (void)task;
    ((const struct kernels *)kernels)->spin(TASK_PRODUCTS);
}

static ingot_status print_limits(uint32_t threads, const struct kernels *kernels, ingot_error *err)
{
    if (!kernels)
        return FAIL(err, INGOT_UNSUPPORTED, "this processor has no such instruction set");
    double bandwidth;
    struct pool *pool;
    TRY(cpu_measure_bandwidth(threads, &bandwidth, err));
    TRY(pool_create(threads, &pool, err));
    struct phase phase = {spin, kernels, .n_tasks = TASKS_PER_THREAD * pool_threads(pool)};
    double start = clock_seconds();
    pool_run(pool, &phase, 1);
    double products = (double)phase.n_tasks * TASK_PRODUCTS / (clock_seconds() - start);
    pool_destroy(pool);
    printf("{\"bytes_per_second\": %.0f, \"products_per_second\": %.0f}\n", bandwidth, products);
    return INGOT_OK;
}

int main(int argc, char **argv)
{
    ingot_error err = {.message = "usage: limits THREADS [INSTRUCTION_SET]"};
    if (argc > 1 && print_limits(strtoul(argv[1], NULL, 10), kernels_for(argv[2]), &err) == INGOT_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", err.message);
    return EXIT_FAILURE;
}
