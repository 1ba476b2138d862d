/* Ops together: buffers that are used again, a head in mid-plan, and results that depend on nothing but their row. */
#include "ops/cases.h"
#include "testing.h"

enum { TOKENS = 83, HIDDEN = 96, FEED_FORWARD = 160, KV_HEADS = 2, GROUP = 3, HEAD_SIZE = 64, LAYERS = 2 };
enum { SEQUENCES = 3, TABLE_SIZE = 5, MOST_ROWS = 70 };

static const uint32_t tables[SEQUENCES][TABLE_SIZE] = {{7, 2, 11, 0, 13}, {4, 14, 1, 9, 6}, {12, 3, 8, 10, 5}};

static int project(struct sketch *sketch, enum weight_type type, int out, int a, uint32_t outputs, float gain)
{
    uint32_t inputs = sketch->plan.buffers[a].width;
    return sketch_matmul(sketch, out, a, random_tensor(sketch, type, outputs, inputs, gain / sqrtf((float)inputs)));
}

static int normalise(struct sketch *sketch, int out, int a)
{
    return sketch_rms_norm(sketch, out, a, random_tensor(sketch, WEIGHT_F32, 1, sketch->plan.buffers[a].width, 1),
                           1e-5F);
}

/* As in a trained model, each branch adds a little to the residual stream; so rounding does not snowball. */
static void build_model(struct sketch *sketch, enum weight_type type)
{
    const float branch_gain = 0.25F;
    /* What a matmul reads is whole blocks of its type. */
    uint32_t block = weight_traits[type].block_values, hidden = ROUND_UP(HIDDEN, block);
    uint32_t feed_forward = ROUND_UP(FEED_FORWARD, block), queries = ROUND_UP(KV_HEADS * GROUP * HEAD_SIZE, block);
    const struct rope *rope = sketch_rope(sketch, ROPE_HALVES, HEAD_SIZE, 1e4);
    const struct tensor *embedding = random_tensor(sketch, type, TOKENS, hidden, 1);
    int x = sketch_embed(sketch, embedding);
    int normed = NO_BUFFER, q = NO_BUFFER, k = NO_BUFFER, v = NO_BUFFER, mixed = NO_BUFFER;
    int gate = NO_BUFFER, up = NO_BUFFER, branch = NO_BUFFER;
    for (int layer = 0; layer < LAYERS; layer++) {
        uint32_t cache = sketch_cache(sketch, KV_HEADS, HEAD_SIZE);
        normed = normalise(sketch, normed, x);
        q = project(sketch, type, q, normed, queries, 1);
        k = project(sketch, type, k, normed, KV_HEADS * HEAD_SIZE, 1);
        v = project(sketch, type, v, normed, KV_HEADS * HEAD_SIZE, 1);
        sketch_turn(sketch, q, q, rope);
        sketch_turn(sketch, k, k, rope);
        sketch_append(sketch, k, v, cache);
        mixed = sketch_attention(sketch, mixed, q, cache);
        if (layer == LAYERS - 1)
            sketch_start_head(sketch);
        branch = project(sketch, type, branch, mixed, hidden, branch_gain);
        sketch_pairwise(sketch, OP_ADD, x, x, branch);

        normalise(sketch, normed, x);
        gate = project(sketch, type, gate, normed, feed_forward, 1);
        up = project(sketch, type, up, normed, feed_forward, 1);
        sketch_pairwise(sketch, OP_SWIGLU, gate, gate, up);
        project(sketch, type, branch, gate, hidden, branch_gain);
        sketch_pairwise(sketch, OP_ADD, x, x, branch);
    }
    sketch_matmul(sketch, NO_BUFFER, normalise(sketch, normed, x), embedding);
}

/* A delta rule, and then two mixtures of the same input by different routes. */
static void build_hybrid(struct sketch *sketch, enum weight_type type)
{
    const struct delta_rule rule = {2, 6, 32, HIDDEN / 6, false};
    const struct routing routing = {12, 3, true};
    int x = sketch_embed(sketch, random_tensor(sketch, type, TOKENS, HIDDEN, 1));
    int mixed = project(sketch, type, NO_BUFFER, x, 2 * rule.key_heads * rule.key_size + HIDDEN, 1);
    mixed = sketch_convolution(sketch, NO_BUFFER, mixed,
                               random_tensor(sketch, WEIGHT_F32, 4, sketch->plan.buffers[mixed].width, 1));
    int rates = project(sketch, type, NO_BUFFER, x, rule.value_heads, 1);
    sketch_pairwise(sketch, OP_ADD, x, x, sketch_delta_rule(sketch, NO_BUFFER, mixed, rates, rates, rule));
    sketch_start_head(sketch);
    int branches[2];
    for (size_t i = 0; i < COUNT_OF(branches); i++) {
        int logits =
            sketch_input(sketch, TOKENS, routing.experts, random_route_logits(sketch, TOKENS, routing.experts, false));
        branches[i] = sketch_experts(sketch, x, logits, routing, type, FEED_FORWARD);
    }
    for (size_t i = 0; i < COUNT_OF(branches); i++)
        sketch_pairwise(sketch, OP_ADD, x, x, branches[i]);
}

static void load(struct trial *trial)
{
    trial_load(trial,
               (struct capacity){MOST_ROWS, SEQUENCES, TABLE_SIZE * BLOCK_POSITIONS, .blocks = SEQUENCES * TABLE_SIZE});
}

static void fill_caches(struct trial *trial)
{
    enum { COUNT = BLOCK_POSITIONS * KV_HEADS * HEAD_SIZE };
    for (uint32_t cache = 0; cache < LAYERS; cache++)
        for (uint32_t block = 0; block < trial->capacity.blocks; block++) {
            const float *random = random_normals(&trial->sketch, 2 * COUNT, 1);
            trial_write_block(trial, cache, block, random, random + COUNT);
        }
}

/* Bit i % 32 of `wanted` says whether row i wants logits. */
static void run_wanting(struct trial *trial, uint32_t start, uint32_t count, uint32_t wanted)
{
    struct row *rows = trial_rows(trial, tables[0], start, count);
    for (uint32_t i = 0; i < count; i++)
        rows[i].wants_logits = wanted >> i % 32 & 1;
    trial_run(trial, rows, count);
}

/* A prompt in two chunks, the first wanting no logits, and then an answer. */
void run_layers(struct trial *trial, const struct op_case *c)
{
    build_model(&trial->sketch, c->type);
    load(trial);
    run_wanting(trial, 0, 32, 0);
    run_wanting(trial, 32, 31, 1U << 30);
    for (uint32_t position = 63; position < 66; position++)
        run_wanting(trial, position, 1, 1);
}

/* The head starts at each op in turn, so it has tokens, positions and several buffers of the body's to keep apart. */
static void move_head(struct trial *trial, uint32_t earliest)
{
    struct plan *plan = &trial->sketch.plan;
    for (plan->first_head_op = earliest; plan->first_head_op <= plan->n_ops; plan->first_head_op++) {
        load(trial);
        run_wanting(trial, 100, 9, 0x134);
        run_wanting(trial, 109, 3, 0);
        run_wanting(trial, 112, 40, 0x80410006);
    }
}

void run_hybrid_head(struct trial *trial, const struct op_case *c)
{
    build_hybrid(&trial->sketch, c->type);
    move_head(trial, trial->sketch.plan.first_head_op);
}

void run_chosen_logits(struct trial *trial, const struct op_case *c)
{
    struct sketch *sketch = &trial->sketch;
    const struct rope *rope = sketch_rope(sketch, ROPE_ADJACENT, HEAD_SIZE, 1e4);
    int x = sketch_embed(sketch, random_tensor(sketch, c->type, TOKENS, HIDDEN, 1));
    int a = project(sketch, c->type, NO_BUFFER, x, 2 * HEAD_SIZE, 1);
    int b = project(sketch, c->type, NO_BUFFER, x, 2 * HEAD_SIZE, 1);
    sketch_turn(sketch, a, a, rope);
    sketch_turn(sketch, b, b, rope);
    sketch_pairwise(sketch, OP_ADD, a, a, b);
    normalise(sketch, x, x); /* the next matmul reads the same buffer as the last, but not the same values */
    sketch_pairwise(sketch, OP_ADD, a, a, project(sketch, c->type, b, x, 2 * HEAD_SIZE, 1));
    move_head(trial, 0);
}

void run_rows_alone(struct trial *trial, const struct op_case *c)
{
    build_model(&trial->sketch, c->type);
    load(trial);
    fill_caches(trial);
    struct row decodes[] = {*trial_rows(trial, tables[0], 300, 1), *trial_rows(trial, tables[1], 0, 1),
                            *trial_rows(trial, tables[2], 64, 1)};
    assert_same_alone(trial, decodes, COUNT_OF(decodes));
    assert_same_alone(trial, trial_rows(trial, tables[2], 254, 4), 4);
    if (!trial->device->info.simulated) /* Tensix may take other arithmetic for prefill */
        assert_same_alone(trial, trial_rows(trial, tables[1], 59, MOST_ROWS), MOST_ROWS);
}

static void vary_threads(struct trial *trial)
{
    static const uint32_t thread_counts[] = {1, 2, 3, 7};
    const struct row *rows = trial_rows(trial, tables[0], 0, MOST_ROWS + 1);
    const float *first = NULL;
    size_t width = plan_logits_width(&trial->sketch.plan);
    for (size_t i = 0; i < COUNT_OF(thread_counts); i++) {
        trial->options.threads = thread_counts[i];
        load(trial);
        const float *logits = trial_run(trial, rows, MOST_ROWS + 1);
        first = first ? first : logits;
        assert_memory_equal(logits, first, (MOST_ROWS + 1) * width * sizeof(float));
    }
}

void run_thread_counts(struct trial *trial, const struct op_case *c)
{
    build_model(&trial->sketch, c->type);
    vary_threads(trial);
}

void run_hybrid_threads(struct trial *trial, const struct op_case *c)
{
    build_hybrid(&trial->sketch, c->type);
    vary_threads(trial);
    assert_same_alone(trial, trial_rows(trial, tables[0], MOST_ROWS + 1, MOST_ROWS), MOST_ROWS);
}
