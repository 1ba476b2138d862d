#include "cpu/weights.h"

#include "base/error.h"
#include "base/file.h"
#include "cpu/experts.h"
#include "cpu/stages.h"

enum { RELEASES = 32, LEAST_RELEASE_BYTES = 4 << 20 }; /* each walks the files' page tables */

/* Of each of an op's matrices, which is padded to whole strips. */
static uint32_t outputs_of(const struct op *op)
{
    return op_uses_experts(op) ? expert_outputs(op) : op->weight->rows;
}

static uint32_t strips_of(const struct op *op)
{
    if (op->kind != OP_MATMUL && !op_uses_experts(op))
        return 0;
    return op->weight->rows / outputs_of(op) * DIV_UP(outputs_of(op), STRIP);
}

/* The embeddings are read where they lie. */
static size_t weight_bytes(const struct stage *stage)
{
    const struct op *op = stage->op;
    if (!is_main_stage(stage) || !op->weight || op->kind == OP_EMBED)
        return 0;
    if (strips_of(op) > 0)
        return strips_of(op) * panels_strip_bytes(op->weight);
    return op->weight->rows * padded_columns(op->weight) * sizeof(float);
}

struct batch {
    const struct stage *stage;
    uint32_t first_strip;
};

static void pack_strip(const void *context, uint32_t task)
{
    const struct batch *batch = context;
    const struct op *op = batch->stage->op;
    uint32_t strip = batch->first_strip + task, outputs = outputs_of(op), strips = DIV_UP(outputs, STRIP);
    uint32_t first = strip % strips * STRIP;
    panels_pack(op->weight, strip / strips * outputs + first, outputs - first,
                batch->stage->weights + strip * panels_strip_bytes(op->weight));
}

/* The files' pages are let go of as they are copied, so that the process never holds the model twice. */
struct loader {
    struct pool *pool;
    const struct plan *plan;
    size_t held, most_held;
};

static void release_files(struct loader *loader)
{
    for (size_t i = 0; i < loader->plan->n_mappings; i++)
        file_release(loader->plan->mappings[i]);
    loader->held = 0;
}

static void load_stage(struct loader *loader, const struct stage *stage)
{
    const struct tensor *weight = stage->op->weight;
    const uint32_t strips = strips_of(stage->op);
    for (uint32_t row = 0; strips == 0 && row < weight->rows; row++)
        tensor_row_to_float(weight, row, (float *)stage->weights + row * padded_columns(weight));
    for (struct batch batch = {stage, 0}; batch.first_strip < strips;) {
        size_t strip_bytes = panels_strip_bytes(weight);
        uint32_t count = (uint32_t)MIN(strips - batch.first_strip, DIV_UP(loader->most_held, strip_bytes));
        if (loader->held + count * strip_bytes > loader->most_held)
            release_files(loader);
        pool_run(loader->pool, &(struct phase){pack_strip, &batch, .n_tasks = count}, 1);
        loader->held += count * strip_bytes;
        batch.first_strip += count;
    }
}

ingot_status weights_load(struct program *program, struct pool *pool, ingot_error *err)
{
    struct stage *stages = program->stages, *end = stages + program->n_stages;
    size_t bytes = 0;
    for (const struct stage *stage = stages; stage < end; stage++)
        bytes += weight_bytes(stage);
    TRY(region_reserve(&program->weights, bytes, 1, "the weights", err));
    region_prefer_huge_pages(&program->weights, 0);

    struct loader loader = {pool, program->activations.plan, .most_held = MAX(bytes / RELEASES, LEAST_RELEASE_BYTES)};
    uint8_t *next = program->weights.data;
    for (struct stage *stage = stages; stage < end; next += weight_bytes(stage++)) {
        stage->weights = next;
        if (weight_bytes(stage) > 0)
            load_stage(&loader, stage);
    }
    release_files(&loader);
    return INGOT_OK;
}
