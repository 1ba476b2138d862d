/* Which weights are quantised at load. tests/model/tensor.c holds the quantisers' bytes to gguf-py. */
#include "model/quantise.h"

#include <stdio.h>

#include "ops/harness/sketch.h"
#include "testing.h"

enum { WIDTH = 1056 /* more than is converted at once */, HEADS = 2, HEAD_SIZE = 32, MIXED = 3 * HEADS * HEAD_SIZE };

static ingot_error err;
static struct sketch sketch;
static struct arena arena;
static struct model model;

static struct tensor *floats(uint32_t rows, uint32_t columns)
{
    return random_tensor(&sketch, WEIGHT_BF16, rows, columns, 1);
}

static int project(int in, uint32_t outputs)
{
    return sketch_matmul(&sketch, NO_BUFFER, in, floats(outputs, sketch.plan.buffers[in].width));
}

static ingot_status quantise(enum weight_type type, uint32_t threads, uint64_t free_memory)
{
    for (uint32_t i = 0; i < sketch.plan.n_ops; i++)
        if (sketch.plan.ops[i].weight)
            ((struct tensor *)sketch.plan.ops[i].weight)->name = arena_format(&arena, "%u", i);
    model = (struct model){.plan = sketch.plan};
    model.plan.origin = "path";
    return quantise_matrices(&arena, &model, (struct quantising){type, threads, free_memory}, &err);
}

static void only_large_matrices_are_quantised(void **state)
{
    (void)state;
    const struct tensor *embedding = floats(7, WIDTH);
    int x = sketch_embed(&sketch, embedding);
    sketch_rms_norm(&sketch, x, x, floats(1, WIDTH), 1);
    int mixed = project(x, MIXED), interval = project(x, HEADS), strength = project(x, HEADS);
    sketch_bias(&sketch, interval, interval, floats(1, HEADS));
    mixed = sketch_convolution(&sketch, NO_BUFFER, mixed, floats(4, MIXED));
    struct delta_rule rule = {HEADS, HEADS, HEAD_SIZE, HEAD_SIZE, false};
    int odd = project(sketch_delta_rule(&sketch, NO_BUFFER, mixed, interval, strength, rule), 40);
    project(odd, 8);
    project(x, 1);
    sketch_matmul(&sketch, NO_BUFFER, x, random_tensor(&sketch, WEIGHT_Q4_1, 3, WIDTH, 1));
    x = sketch_experts(&sketch, x, project(x, 4), (struct routing){4, 2, true}, WEIGHT_F16, 32);
    sketch_matmul(&sketch, NO_BUFFER, x, embedding);
    assert_ok(quantise(WEIGHT_Q8_0, 1, UINT64_MAX));
    assert_ok(plan_check(&model.plan, &err));

    char types[256] = "";
    for (const struct op *op = model.plan.ops; op < model.plan.ops + model.plan.n_ops; op++)
        if (op->weight)
            snprintf(types + strlen(types), sizeof types - strlen(types), "%s ", weight_traits[op->weight->type].name);
    assert_string_equal(types, "Q8_0 BF16 "                         /* embedding, norm */
                               "Q8_0 BF16 BF16 BF16 BF16 F32 Q8_0 " /* the delta net */
                               "BF16 BF16 Q4_1 "                    /* 40 columns, one row, already quantised */
                               "BF16 Q8_0 Q8_0 Q8_0 Q8_0 ");        /* router, experts, output */
    assert_ptr_equal(model.plan.ops[0].weight, model.plan.ops[model.plan.n_ops - 1].weight);
    assert_int_equal(model.n_tensors, 16);
    assert_string_not_equal(model.plan.origin, "path");
}

static void threads_quantise_rows_that_come_in_runs(void **state)
{
    (void)state;
    enum { RUN_ROWS = 35 };
    const struct tensor *source = floats(4 * RUN_ROWS, WIDTH);
    const void *runs[] = {tensor_row(source, 3 * RUN_ROWS), tensor_row(source, RUN_ROWS)};
    struct tensor picked = {"", source->type, 2 * RUN_ROWS, WIDTH, .runs = runs, .run_rows = RUN_ROWS};
    sketch_embed(&sketch, &picked);
    assert_refused(quantise(WEIGHT_Q4_0, 3, 1000), INGOT_NO_MEMORY, "need 1 MiB");
    assert_ok(quantise(WEIGHT_Q4_0, 3, UINT64_MAX));
    for (uint32_t row = 0; row < picked.rows; row++) {
        float values[WIDTH];
        tensor_row_to_float(&picked, row, values);
        const struct tensor *wanted = sketch_tensor(&sketch, WEIGHT_Q4_0, 1, WIDTH, values);
        assert_memory_equal(tensor_row(model.plan.ops[0].weight, row), wanted->data, tensor_bytes(wanted));
    }
}

static void other_types_are_refused(void **state)
{
    (void)state;
    ingot_model *opened;
    assert_refused(ingot_model_open_quantised("absent", "q4_k", 0, &opened, &err), INGOT_BAD_ARGUMENT, "not \"q4_k\"");
    assert_refused(ingot_model_open_quantised("absent", "Q8_0", 0, &opened, &err), INGOT_IO, "absent");
    assert_null(opened);
}

static int begin(void **state)
{
    (void)state;
    sketch_init(&sketch);
    return 0;
}

static int end(void **state)
{
    (void)state;
    sketch_destroy(&sketch);
    arena_free(&arena);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_large_matrices_are_quantised, begin, end),
        cmocka_unit_test_setup_teardown(threads_quantise_rows_that_come_in_runs, begin, end),
        cmocka_unit_test(other_types_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
