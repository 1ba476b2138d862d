/* What the CUDA back end promises beyond the cases that all back ends share. It runs on whichever driver is found. */
#include "cuda/cuda.h"
#include "ops/cases.h"
#include "ops/harness/top_k.h"
#include "testing.h"

enum { TOKENS = 50, WIDTH = 64, TABLE_SIZE = 6, SEQUENCES = 12 };

static uint32_t tables[SEQUENCES][TABLE_SIZE];

static int close_trial(void **state)
{
    if (*state)
        trial_destroy(*state);
    return 0;
}

static struct trial *new_trial(void **state, double tolerance)
{
    close_trial(state);
    struct trial *trial = trial_create(&cuda_backend, (struct device_options){.threads = 1}, tolerance);
    trial->leeway = cuda_leeway;
    return *state = trial;
}

static void load(struct trial *trial, uint32_t rows)
{
    for (uint32_t i = 0; i < SEQUENCES * TABLE_SIZE; i++)
        tables[i % SEQUENCES][i / SEQUENCES] = i;
    trial_load(trial,
               (struct capacity){rows, SEQUENCES, TABLE_SIZE * BLOCK_POSITIONS, .blocks = SEQUENCES * TABLE_SIZE});
}

static int random_input(struct sketch *sketch, uint32_t width)
{
    return sketch_input(sketch, TOKENS, width, random_normals(sketch, TOKENS * width, 1));
}

static int project(struct sketch *sketch, int out, int a, uint32_t outputs)
{
    uint32_t inputs = sketch->plan.buffers[a].width;
    return sketch_matmul(sketch, out, a, random_tensor(sketch, WEIGHT_Q8_0, outputs, inputs, 1 / sqrtf((float)inputs)));
}

static int normalise(struct sketch *sketch, int out, int a, uint32_t run)
{
    return sketch_rms_norm(sketch, out, a, random_tensor(sketch, WEIGHT_F32, 1, run, 1), 1e-5F);
}

/* Qwen's, which has the most between its matmuls. */
static int add_layer(struct sketch *sketch, int x)
{
    const struct rope *rope = sketch_rope(sketch, ROPE_HALVES, WIDTH / 2, 1e4);
    int normed = normalise(sketch, NO_BUFFER, x, WIDTH), parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = project(sketch, NO_BUFFER, normed, WIDTH);
    for (int i = 0; i < 3; i++)
        sketch_bias(sketch, parts[i], parts[i], random_tensor(sketch, WEIGHT_F32, 1, WIDTH, 1));
    for (int i = 0; i < 2; i++)
        normalise(sketch, parts[i], parts[i], WIDTH / 2);
    for (int i = 0; i < 2; i++)
        sketch_turn(sketch, parts[i], parts[i], rope);
    uint32_t cache = sketch_cache(sketch, 2, WIDTH / 2);
    sketch_append(sketch, parts[1], parts[2], cache);
    int attended = sketch_attention(sketch, NO_BUFFER, parts[0], cache);
    sketch_pairwise(sketch, OP_ADD, x, x, project(sketch, NO_BUFFER, attended, WIDTH));
    normalise(sketch, normed, x, WIDTH);
    int gate = project(sketch, NO_BUFFER, normed, 2 * WIDTH), up = project(sketch, NO_BUFFER, normed, 2 * WIDTH);
    sketch_pairwise(sketch, OP_SWIGLU, gate, gate, up);
    return sketch_pairwise(sketch, OP_ADD, x, x, project(sketch, NO_BUFFER, gate, WIDTH));
}

static void top_k_is_the_top_of_whole_rows(void **state)
{
    static const uint32_t widths[] = {1, 45, 4097};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        try_top_k_on_odd_logits(new_trial(state, 0), widths[i]);

    struct trial *trial = new_trial(state, 0); /* so wide that it is sifted three times */
    sketch_input(&trial->sketch, 1, 270000, random_normals(&trial->sketch, 270000, 1));
    load(trial, 1);
    assert_top_k_agrees(trial, trial_rows(trial, tables[0], 0, 1), 1);

    trial = new_trial(state, 0);
    int x = random_input(&trial->sketch, WIDTH);
    sketch_start_head(&trial->sketch);
    project(&trial->sketch, NO_BUFFER, x, 100);
    load(trial, 70);
    assert_top_k_agrees(trial, thin_logits(trial, trial_rows(trial, tables[0], 0, 70), 70, 5), 70);
}

static void a_matmul_of_several_tiles_each_way(void **state)
{
    struct trial *trial = new_trial(state, cuda_tolerances[FLOATS]);
    project(&trial->sketch, NO_BUFFER, random_input(&trial->sketch, 5 * WIDTH), 300);
    load(trial, 150);
    trial_run(trial, trial_rows(trial, tables[0], 0, 150), 150);
}

/* There are more drafts than a narrow pass takes, and prompts between them. */
static void prompts_leave_the_bits_of_drafts_alone(void **state)
{
    static const uint32_t counts[] = {3, 40, 17, 16, 1, 16, 16, 15, 2, 20, 1};
    struct trial *trial = new_trial(state, cuda_tolerances[FLOATS]);
    add_layer(&trial->sketch, random_input(&trial->sketch, WIDTH));
    struct row rows[150];
    load(trial, COUNT_OF(rows));
    uint32_t n_rows = 0;
    for (size_t i = 0; i < COUNT_OF(counts); n_rows += counts[i++])
        memcpy(rows + n_rows, trial_rows(trial, tables[i], 0, counts[i]), counts[i] * sizeof *rows);
    const float *together = trial_run(trial, rows, n_rows);
    for (size_t i = 0, first = 0; i < COUNT_OF(counts); first += counts[i++])
        if (counts[i] <= trial->device->info.exact_rows)
            assert_memory_equal(trial_run(trial, rows + first, counts[i]), together + first * WIDTH,
                                counts[i] * WIDTH * sizeof(float));
}

static void add_random_op(struct sketch *sketch, const struct rope *rope, uint32_t n_buffers)
{
    int a = random_below(sketch, 2) ? sketch->plan.logits : (int)random_below(sketch, n_buffers);
    int b = (int)random_below(sketch, n_buffers),
        other = (a + 1 + (int)random_below(sketch, n_buffers - 1)) % (int)n_buffers;
    int out = random_below(sketch, 2) ? a : other;
    switch (random_below(sketch, 10)) {
    case 0:
    case 1:
        normalise(sketch, out, a, random_below(sketch, 3) ? WIDTH : WIDTH / 2);
        break;
    case 2:
        sketch_turn(sketch, out, a, rope);
        break;
    case 3:
        sketch_bias(sketch, out, a, random_tensor(sketch, WEIGHT_F32, 1, WIDTH, 1));
        break;
    case 4:
        sketch_pairwise(sketch, out == b || random_below(sketch, 2) ? OP_SWIGLU : OP_GATE, out, a, b);
        break;
    case 5:
    case 6:
        sketch_pairwise(sketch, OP_ADD, out, b, a);
        break;
    default:
        project(sketch, other, a, WIDTH);
    }
}

/* Few buffers, so that fusions and phases meet every way in which one op can spoil another's input. */
static void random_plans_keep_their_meaning(void **state)
{
    enum { PLANS = 300, BUFFERS = 3, OPS = 9 };
    for (uint64_t seed = 1; seed <= PLANS; seed++) {
        struct trial *trial = new_trial(state, 1e-3); /* products of products magnify rounding; a mistake gives 1 */
        struct sketch *sketch = &trial->sketch;
        trial->leeway.prefill = 0.1;
        sketch->seed = seed;
        const struct rope *rope = sketch_rope(sketch, ROPE_HALVES, WIDTH / 2, 1e4);
        for (int i = 0; i < BUFFERS; i++)
            random_input(sketch, WIDTH);
        for (uint32_t i = 0, head = random_below(sketch, 2 * OPS); i < OPS; i++) {
            if (i == head)
                sketch_start_head(sketch);
            add_random_op(sketch, rope, BUFFERS);
        }
        for (int i = 0, last = sketch->plan.logits; i < BUFFERS; i++)
            if (i != last && random_below(sketch, 2))
                sketch_pairwise(sketch, OP_ADD, last, last, i);
        uint32_t rows = seed % 10 ? 3 : 17;
        load(trial, rows);
        trial_run(trial, thin_logits(trial, trial_rows(trial, tables[0], 5, rows), rows, 2 + seed % 2), rows);
    }
}

static void mark_op(void *context, const struct op_span *span)
{
    assert_true(span->start >= 0 && span->start + span->waits[WAIT_OPERANDS] <= span->end + 1e-9);
    if (span->op)
        *(uint32_t *)context |= 1U << span->op->kind;
}

static void a_layer_has_no_stage_but_matmuls_heads_and_attention(void **state)
{
    ingot_error err;
    struct trial *trial = new_trial(state, cuda_tolerances[FLOATS]);
    add_layer(&trial->sketch, random_input(&trial->sketch, WIDTH));
    load(trial, 1);
    float logits[WIDTH];
    uint32_t kinds = 0;
    struct step step = {trial_rows(trial, tables[0], 0, 1), 1, .logits = logits};
    assert_ok(cuda_backend.profile(trial->device, &step, mark_op, &kinds, &err));
    assert_int_equal(kinds, 1 << OP_EMBED | 1 << OP_MATMUL | 1 << OP_ROPE | 1 << OP_CACHE_APPEND | 1 << OP_ATTENTION);
}

static ingot_status load_cache(struct trial *trial, uint32_t head_size, uint32_t blocks, ingot_error *err)
{
    struct sketch *sketch = &trial->sketch;
    sketch_attention(sketch, NO_BUFFER, random_input(sketch, head_size), sketch_cache(sketch, 1, head_size));
    ingot_status status = cuda_backend.open(&trial->options, &trial->device, err);
    struct capacity capacity = {1, 1, BLOCK_POSITIONS, .blocks = blocks};
    return status == INGOT_OK ? cuda_backend.load(trial->device, &sketch->plan, &capacity, err) : status;
}

static void what_is_past_a_limit_is_refused(void **state)
{
    ingot_error err;
    assert_refused(load_cache(new_trial(state, 0), 288, 1, &err), INGOT_UNSUPPORTED,
                   "head size of at most 256, not 288");
    assert_refused(load_cache(new_trial(state, 0), 256, 1 << 26, &err), INGOT_NO_MEMORY, "need 4194305 MiB");
    assert_non_null(strstr(err.message, "MiB free"));
}

#define TEST(name) cmocka_unit_test_teardown(name, close_trial)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(top_k_is_the_top_of_whole_rows),
        TEST(a_matmul_of_several_tiles_each_way),
        TEST(prompts_leave_the_bits_of_drafts_alone),
        TEST(random_plans_keep_their_meaning),
        TEST(a_layer_has_no_stage_but_matmuls_heads_and_attention),
        TEST(what_is_past_a_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
