#include "tensix/fixture.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "tensix/tensix.h"

static const double tolerance = 1e-2;
static const struct backend *backend = &sim_backend;
static struct device_options options = {.hazard_seed = 1};

/* ---- ttsim, with sim beside it ---- */

static struct device *twin;

static ingot_status load_both(struct device *device, const struct plan *plan, const struct capacity *capacity,
                              ingot_error *err)
{
    TRY(ttsim_backend.load(device, plan, capacity, err));
    TRY(sim_backend.open(&(struct device_options){0}, &twin, err));
    ((struct tensix *)twin)->cores_used = ((struct tensix *)device)->cores_used;
    return sim_backend.load(twin, plan, capacity, err);
}

static ingot_status step_both(struct device *device, const struct step *step, ingot_error *err)
{
    const struct plan *plan = ((struct tensix *)device)->plan;
    size_t bytes = 0;
    for (uint32_t i = 0; i < step->n_rows; i++)
        if (step->rows[i].wants_logits)
            bytes += step->top_k ? step->top_k * sizeof *step->top : plan_logits_width(plan) * sizeof(float);
    void *results = test_malloc(bytes + 1);
    TRY(ttsim_backend.step(device, step, err));
    TRY(sim_backend.step(twin, &(struct step){step->rows, step->n_rows, results, step->top_k, results}, err));
    assert_memory_equal(step->top_k ? (void *)step->top : step->logits, results, bytes);
    test_free(results);
    return INGOT_OK;
}

static ingot_status write_to_both(struct device *device, uint32_t cache, uint32_t block, const float *keys,
                                  const float *values, ingot_error *err)
{
    TRY(ttsim_backend.write_block(device, cache, block, keys, values, err));
    return sim_backend.write_block(twin, cache, block, keys, values, err);
}

static void close_both(struct device *device)
{
    ttsim_backend.close(device);
    sim_backend.close(twin);
    twin = NULL;
}

/* ---- Trials ---- */

bool choose_simulator(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "sim";
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    if (strcmp(name, "ttsim") != 0) {
        options.variant = strchr(name, ':') ? strchr(name, ':') + 1 : NULL;
        return true;
    }
    static struct backend both;
    both = (struct backend){"ttsim", ttsim_backend.open, load_both, step_both, write_to_both, .close = close_both};
    backend = &both;
    options.library = getenv("TT_METAL_SIMULATOR");
    if (options.library && *options.library)
        return true;
    puts("skipped: TT_METAL_SIMULATOR is not set");
    return false;
}

int trial_on_grid(void **state)
{
    *state = trial_create(backend, options, tolerance);
    return 0;
}

static ingot_status open_one_core(const struct device_options *given, struct device **device, ingot_error *err)
{
    ingot_status status = backend->open(given, device, err);
    if (status == INGOT_OK)
        ((struct tensix *)*device)->cores_used = 1;
    return status;
}

int trial_on_one_core(void **state)
{
    static struct backend one_core;
    one_core = *backend;
    one_core.open = open_one_core;
    *state = trial_create(&one_core, options, tolerance);
    return 0;
}

int end_trial(void **state)
{
    trial_destroy(*state);
    return 0;
}

struct trial *renew_trial(void **state)
{
    end_trial(state);
    trial_on_grid(state);
    return *state;
}

void run_wide(struct trial *trial, const uint32_t *blocks, uint32_t start, uint32_t count)
{
    trial_run(trial, thin_logits(trial, trial_rows(trial, blocks, start, count), count, MAX_PICKED), count);
    assert_int_equal(tensix_of(trial)->mode, WIDE);
    assert_int_equal(tensix_record(tensix_of(trial))->n_rows, count);
}

/* ---- Plans ---- */

int random_input(struct sketch *sketch, uint32_t tokens, uint32_t width)
{
    return sketch_input(sketch, tokens, width, random_normals(sketch, (size_t)tokens * width, 1));
}

int project(struct sketch *sketch, enum weight_type type, int in, uint32_t outputs)
{
    uint32_t inputs = sketch->plan.buffers[in].width;
    return sketch_matmul(sketch, NO_BUFFER, in, random_tensor(sketch, type, outputs, inputs, 1 / sqrtf((float)inputs)));
}

int add_norm(struct sketch *sketch, int in)
{
    return sketch_rms_norm(sketch, NO_BUFFER, in,
                           random_tensor(sketch, WEIGHT_F32, 1, sketch->plan.buffers[in].width, 1), 1e-5F);
}

void sketch_small_model(struct sketch *sketch, uint32_t layers, uint32_t width, uint32_t inner_width)
{
    enum { HEAD = 64, KV_HEADS = 2, HEADS = 6 };
    const struct rope *rope = sketch_rope(sketch, ROPE_HALVES, HEAD, 10000);
    int x = sketch_embed(sketch, random_tensor(sketch, WEIGHT_BF16, SMALL_VOCABULARY, width, 1));
    for (uint32_t layer = 0; layer < layers; layer++) {
        uint32_t cache = sketch_cache(sketch, KV_HEADS, HEAD);
        int normed = add_norm(sketch, x);
        int q = project(sketch, WEIGHT_BF16, normed, HEADS * HEAD);
        int k = project(sketch, WEIGHT_BF16, normed, KV_HEADS * HEAD);
        int v = project(sketch, WEIGHT_BF16, normed, KV_HEADS * HEAD);
        sketch_turn(sketch, q, q, rope);
        sketch_turn(sketch, k, k, rope);
        sketch_append(sketch, k, v, cache);
        sketch_pairwise(sketch, OP_ADD, x, x,
                        project(sketch, WEIGHT_BF16, sketch_attention(sketch, NO_BUFFER, q, cache), width));
        normed = add_norm(sketch, x);
        int gate = project(sketch, WEIGHT_BF16, normed, inner_width);
        sketch_pairwise(sketch, OP_SWIGLU, gate, gate, project(sketch, WEIGHT_BF16, normed, inner_width));
        sketch_pairwise(sketch, OP_ADD, x, x, project(sketch, WEIGHT_BF16, gate, width));
    }
    sketch_start_head(sketch);
    project(sketch, WEIGHT_BF16, add_norm(sketch, x), SMALL_VOCABULARY);
}

static int add_bias(struct sketch *sketch, int in)
{
    return sketch_bias(sketch, NO_BUFFER, in, random_tensor(sketch, WEIGHT_F32, 1, sketch->plan.buffers[in].width, 1));
}

static int add_head_norm(struct sketch *sketch, int in, uint32_t head_size)
{
    return sketch_rms_norm(sketch, NO_BUFFER, in, random_tensor(sketch, WEIGHT_F32, 1, head_size, 0.5F), 1e-2F);
}

static int delta_net(struct sketch *sketch, int normed)
{
    enum { SIZE = 64, KEY_HEADS = 2, HEADS = 4, MIXED = (2 * KEY_HEADS + HEADS) * SIZE };
    int mixed = project(sketch, WEIGHT_BF16, normed, MIXED), gate = project(sketch, WEIGHT_BF16, normed, HEADS * SIZE);
    int times = project(sketch, WEIGHT_BF16, normed, HEADS), strengths = project(sketch, WEIGHT_BF16, normed, HEADS);
    times = add_bias(sketch, times);
    mixed = sketch_convolution(sketch, NO_BUFFER, mixed, random_tensor(sketch, WEIGHT_F32, 4, MIXED, 0.5F));
    int out = sketch_delta_rule(sketch, NO_BUFFER, mixed, times, strengths,
                                (struct delta_rule){KEY_HEADS, HEADS, SIZE, SIZE, true});
    return sketch_pairwise(sketch, OP_SWIGLU, NO_BUFFER, gate, add_head_norm(sketch, out, SIZE));
}

static int gated_attention(struct sketch *sketch, int normed)
{
    enum { SIZE = 128, HEADS = 2 };
    const struct rope *rope = sketch_partial_rope(sketch, ROPE_HALVES, SIZE, 64, 1.1F);
    uint32_t cache = sketch_cache(sketch, 1, SIZE);
    int q = project(sketch, WEIGHT_BF16, normed, HEADS * SIZE), k = project(sketch, WEIGHT_BF16, normed, SIZE);
    int v = project(sketch, WEIGHT_BF16, normed, SIZE), gate = project(sketch, WEIGHT_BF16, normed, HEADS * SIZE);
    q = sketch_turn(sketch, NO_BUFFER, add_head_norm(sketch, q, SIZE), rope);
    sketch_append(sketch, sketch_turn(sketch, NO_BUFFER, add_head_norm(sketch, k, SIZE), rope), v, cache);
    return sketch_pairwise(sketch, OP_GATE, NO_BUFFER, sketch_attention(sketch, NO_BUFFER, q, cache), gate);
}

void sketch_small_hybrid(struct sketch *sketch, bool experts)
{
    enum { WIDTH = 96 };
    const struct routing routing = {16, 3, true};
    int x = random_input(sketch, SMALL_VOCABULARY, WIDTH);
    /* Not from x, whose roundings could change which experts a row chooses. */
    int logits = sketch_input(sketch, SMALL_VOCABULARY, routing.experts,
                              random_route_logits(sketch, SMALL_VOCABULARY, routing.experts, false));
    for (uint32_t layer = 0; layer < 2; layer++) {
        int mixed = (layer == 0 ? delta_net : gated_attention)(sketch, add_norm(sketch, x));
        if (layer == 1)
            sketch_start_head(sketch);
        sketch_pairwise(sketch, OP_ADD, x, x, project(sketch, WEIGHT_BF16, mixed, WIDTH));
        if (experts)
            sketch_pairwise(sketch, OP_ADD, x, x,
                            sketch_experts(sketch, add_norm(sketch, x), logits, routing, WEIGHT_BF16, 64));
    }
    project(sketch, WEIGHT_BF16, add_norm(sketch, x), SMALL_VOCABULARY);
}
