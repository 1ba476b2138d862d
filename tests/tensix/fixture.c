#include "tensix/fixture.h"

#include <stdio.h>
#include <stdlib.h>

#include "tensix/tensix.h"

static const double tolerance = 1e-2;
static const struct backend *backend = &sim_backend;
static struct device_options options = {.hazard_seed = 1};

bool choose_simulator(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "sim";
    if (strcmp(name, "ttsim") != 0) {
        options.variant = strchr(name, ':') ? strchr(name, ':') + 1 : NULL;
        return true;
    }
    backend = &ttsim_backend;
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

static int project(struct sketch *sketch, int in, uint32_t outputs)
{
    uint32_t inputs = sketch->plan.buffers[in].width;
    return sketch_matmul(sketch, NO_BUFFER, in,
                         random_tensor(sketch, WEIGHT_BF16, outputs, inputs, 1 / sqrtf((float)inputs)));
}

static int normalise(struct sketch *sketch, int in)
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
        int normed = normalise(sketch, x);
        int q = project(sketch, normed, HEADS * HEAD);
        int k = project(sketch, normed, KV_HEADS * HEAD);
        int v = project(sketch, normed, KV_HEADS * HEAD);
        sketch_turn(sketch, q, q, rope);
        sketch_turn(sketch, k, k, rope);
        sketch_append(sketch, k, v, cache);
        sketch_pairwise(sketch, OP_ADD, x, x, project(sketch, sketch_attention(sketch, NO_BUFFER, q, cache), width));
        normed = normalise(sketch, x);
        int gate = project(sketch, normed, inner_width);
        sketch_pairwise(sketch, OP_SWIGLU, gate, gate, project(sketch, normed, inner_width));
        sketch_pairwise(sketch, OP_ADD, x, x, project(sketch, gate, width));
    }
    sketch_start_head(sketch);
    project(sketch, normalise(sketch, x), SMALL_VOCABULARY);
}
