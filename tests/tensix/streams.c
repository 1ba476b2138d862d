/* What flows through the rings of a narrow step, from one step into the next. */
#include "tensix/fixture.h"
#include "tensix/protocol/matmul.h"

enum { TOKENS = 19 };

static const uint32_t blocks[] = {1, 0};

static bool keeps_part_of_a_matrix(const struct placed_core *core)
{
    const struct queue *queue = &core->queues[NARROW];
    for (uint32_t i = 0; i < queue->count; i++) {
        struct matmul matmul = matmul_decode(&queue->descriptors[i]);
        if (queue->descriptors[i].op == DO_MATMUL && matmul.kept > 0 &&
            matmul.kept < own_share(&core->layout.crews[NARROW], matmul.out, matmul.out_tiles).count)
            return true;
    }
    return false;
}

/* Items of every size go round the weight ring, starting somewhere else in each step. */
static void test_weights_kept_and_streamed(void **state)
{
    struct trial *trial = *state;
    struct sketch *sketch = &trial->sketch;
    int x = add_norm(sketch, random_input(sketch, TOKENS, 256));
    x = project(sketch, WEIGHT_Q8_0, project(sketch, WEIGHT_Q4_K, x, 608), 288);
    int gate = project(sketch, WEIGHT_BF16, x, 800);
    x = sketch_pairwise(sketch, OP_SWIGLU, NO_BUFFER, gate, project(sketch, WEIGHT_BF16, x, 800));
    sketch_start_head(sketch);
    project(sketch, WEIGHT_Q4_0, add_norm(sketch, x), 333);
    trial_load(trial, (struct capacity){.rows = 9, .sequences = 1, .context = 128, .blocks = 2});
    assert_true(keeps_part_of_a_matrix(&tensix_of(trial)->placement.cores[0]));
    for (uint32_t step = 0; step < 24; step++) {
        uint32_t count = step % 5 ? 1 : 9;
        trial_run(trial, thin_logits(trial, trial_rows(trial, blocks, 0, count), count, step == 17 ? 0 : 2), count);
    }
}

/* An input that the bulk ring cannot hold is gathered again for each output tile. */
static void test_an_input_gathered_again(void **state)
{
    struct trial *trial = *state;
    project(&trial->sketch, WEIGHT_Q8_0, random_input(&trial->sketch, TOKENS, 2080), 77);
    trial_load(trial, (struct capacity){.rows = 32, .sequences = 1, .context = 128, .blocks = 2});
    assert_true(tensix_layout(tensix_of(trial))->modes[NARROW].rings[RING_BULK].bytes < 65 * TILE_BYTES);
    for (uint32_t count = 32; count >= 8; count -= 8)
        trial_run(trial, trial_rows(trial, blocks, 0, count), count);
}

/* One core sends 24 tiles to the cache in a job, which is more than the ring of results holds, and merges 16. */
static void test_many_results_in_a_job(void **state)
{
    enum { KV_HEADS = 3, HEAD = 256, WIDTH = KV_HEADS * HEAD };
    struct trial *trial = *state;
    struct sketch *sketch = &trial->sketch;
    uint32_t cache = sketch_cache(sketch, KV_HEADS, HEAD);
    int keys = random_input(sketch, TOKENS, WIDTH);
    sketch_append(sketch, keys, random_input(sketch, TOKENS, WIDTH), cache);
    sketch_attention(sketch, NO_BUFFER, random_input(sketch, TOKENS, WIDTH), cache);
    trial_load(trial, (struct capacity){.rows = 24, .sequences = 1, .context = 128, .blocks = 2});
    trial_run(trial, trial_rows(trial, blocks, 0, 67), 67);
}

/* Three matrices stand end to end, with scales of unlike sizes; the fourth is of another type. */
static void test_joined_matmuls(void **state)
{
    static const struct {
        enum weight_type type;
        uint32_t outputs;
        float deviation;
    } parts[] = {
        {WEIGHT_Q8_0, 96, 0.1F}, {WEIGHT_Q8_0, 125 * TILE_SIDE, 1e-3F}, {WEIGHT_Q5_0, 77, 30}, {WEIGHT_BF16, 64, 1}};
    for (size_t shown = 0; shown < COUNT_OF(parts); shown++) {
        struct trial *trial = renew_trial(state);
        struct sketch *sketch = &trial->sketch;
        int x = random_input(sketch, TOKENS, 64);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            sketch_matmul(sketch, NO_BUFFER, x,
                          random_tensor(sketch, parts[i].type, parts[i].outputs, 64, parts[i].deviation));
        add_norm(sketch, sketch->plan.ops[1 + shown].out);
        trial_load(trial, (struct capacity){.rows = 81, .sequences = 1, .context = 128, .blocks = 2});
        assert_int_equal(tensix_of(trial)->placement.storage.ops[1].joined, 2);
        trial_run(trial, trial_rows(trial, blocks, 0, 9), 9);
        run_wide(trial, blocks, 9, 81);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON_ONE_CORE(test_weights_kept_and_streamed),
        ON_ONE_CORE(test_an_input_gathered_again),
        ON_ONE_CORE(test_many_results_in_a_job),
        ON_GRID(test_joined_matmuls),
    };
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
