#include "cpu/tasks.h"

#include <math.h>
#include <string.h>

#include "cpu/experts.h"
#include "cpu/recurrent.h"
#include "cpu/scalars.h"

_Static_assert(ROW_PADDING % STRIP == 0, "kernels write whole strips");

uint32_t in_one_task(const struct stage *stage)
{
    (void)stage;
    return 1;
}

uint32_t by_row(const struct stage *stage)
{
    return stage->rows->count;
}

/* ---- Ops on one row ---- */

static void embed(const struct stage *stage, uint32_t row)
{
    tensor_row_to_float(stage->op->weight, stage->rows->rows[row].token, output(stage, row));
}

static void rms_norm(const struct stage *stage, uint32_t row)
{
    uint32_t size = stage->op->weight->columns;
    for (uint32_t run = 0; run < width(stage); run += size)
        stage->program->kernels->rms_norm(input(stage, 0, row) + run, (const float *)stage->weights, stage->op->epsilon,
                                          output(stage, row) + run, size);
}

static void add(const struct stage *stage, uint32_t row)
{
    stage->program->kernels->add(input(stage, 0, row), input(stage, 1, row), output(stage, row), width(stage));
}

static void swiglu(const struct stage *stage, uint32_t row)
{
    stage->program->kernels->swiglu(input(stage, 0, row), input(stage, 1, row), output(stage, row), width(stage));
}

static void bias(const struct stage *stage, uint32_t row)
{
    stage->program->kernels->add(input(stage, 0, row), (const float *)stage->weights, output(stage, row), width(stage));
}

static void gate(const struct stage *stage, uint32_t row)
{
    const struct kernels *kernels = stage->program->kernels;
    if (activations_width(&stage->program->activations, stage->op->in[1]) == 1)
        kernels->scale(input(stage, 0, row), sigmoid(*input(stage, 1, row)), output(stage, row), width(stage));
    else
        kernels->gate(input(stage, 0, row), input(stage, 1, row), output(stage, row), width(stage));
}

static void route(const struct stage *stage, uint32_t row)
{
    find_route(stage->op->routing, input(stage, 0, row), output(stage, row));
}

static struct turn *turns_of(const struct stage *stage, uint32_t row)
{
    return (struct turn *)stage->program->turns.data + (size_t)row * stage->op->rope->turned / 2;
}

static void find_turns(const struct stage *stage, uint32_t row)
{
    float magnitude = stage->op->rope->magnitude;
    for (uint32_t pair = 0; pair < stage->op->rope->turned / 2; pair++) {
        double angle = (double)stage->rows->rows[row].position * stage->op->rope->frequencies[pair];
        turns_of(stage, row)[pair] = (struct turn){(float)cos(angle) * magnitude, (float)sin(angle) * magnitude};
    }
}

static void rope(const struct stage *stage, uint32_t row)
{
    const struct turn *turns = turns_of(stage, row);
    size_t size = stage->op->rope->head_size, pairs = stage->op->rope->turned / 2;
    size_t spacing = stage->op->rope->pairing == ROPE_ADJACENT ? 2 : 1, partner = spacing == 2 ? 1 : pairs;
    for (size_t head = 0; head < width(stage); head += size) {
        const float *a = input(stage, 0, row) + head;
        float *out = output(stage, row) + head;
        for (size_t pair = 0, i = 0; pair < pairs; pair++, i += spacing) {
            float x = a[i], y = a[i + partner];
            out[i] = x * turns[pair].cosine - y * turns[pair].sine;
            out[i + partner] = x * turns[pair].sine + y * turns[pair].cosine;
        }
        if (out != a)
            memcpy(out + 2 * pairs, a + 2 * pairs, (size - 2 * pairs) * sizeof(float));
    }
}

/* ---- Matmul ---- */

static uint32_t by_strip(const struct stage *stage)
{
    return panels_strips(stage->op->weight);
}

static void pack(const struct stage *stage, uint32_t strip)
{
    panels_pack(stage->op->weight, stage->weights, strip);
}

static void quantise(const struct stage *stage, uint32_t row)
{
    uint32_t columns = stage->op->weight->columns;
    struct input_block *blocks = stage->program->input_blocks.data;
    stage->program->kernels->quantise(input(stage, 0, row), blocks + (size_t)row * columns / QUANT_BLOCK, columns);
}

static uint32_t by_batch_and_strip(const struct stage *stage)
{
    return DIV_UP(stage->rows->count, BATCH_ROWS) * by_strip(stage);
}

static void matmul(const struct stage *stage, uint32_t task)
{
    uint32_t strip = task % by_strip(stage), first = task / by_strip(stage) * BATCH_ROWS;
    const struct program *program = stage->program;
    const struct op *op = stage->op;
    struct product product = {
        .strip = panels_strip(op->weight, stage->weights, strip),
        .n_rows = MIN(stage->rows->count - first, BATCH_ROWS),
        .inputs = input(stage, 0, first),
        .input_stride = program->activations.buffers[op->in[0]].stride * sizeof(float),
        .out = output(stage, first) + strip * STRIP,
        .out_stride = program->activations.buffers[op->out].stride * sizeof(float),
    };
    if (has_quantised_input(op)) {
        product.input_stride = op->weight->columns / QUANT_BLOCK * sizeof(struct input_block);
        product.inputs = (const uint8_t *)program->input_blocks.data + first * product.input_stride;
    }
    program->kernels->multiply(&product);
}

/* ---- The cache ---- */

struct cache_task {
    const struct kv_cache *cache;
    struct bundle bundle;
    const struct row *rows; /* the bundle's */
    uint32_t kv_head;
};

static uint32_t by_bundle_and_kv_head(const struct stage *stage)
{
    return stage->program->n_bundles * stage->program->caches[stage->op->cache].shape.kv_heads;
}

/* The last bundles come first: they have the most positions to visit, and threads then finish together. */
static struct cache_task cache_task(const struct stage *stage, uint32_t task)
{
    const struct program *program = stage->program;
    const struct kv_cache *cache = &program->caches[stage->op->cache];
    struct bundle bundle = program->bundles[program->n_bundles - 1 - task / cache->shape.kv_heads];
    return (struct cache_task){cache, bundle, stage->rows->rows + bundle.first, task % cache->shape.kv_heads};
}

static struct kv_block block_at(const struct cache_task *task, uint32_t position)
{
    return kv_cache_block(task->cache, task->rows->blocks[position / BLOCK_POSITIONS], task->kv_head);
}

static void cache_append(const struct stage *stage, uint32_t index)
{
    struct cache_task task = cache_task(stage, index);
    uint32_t column = task.kv_head * task.cache->shape.head_size;
    for (uint32_t i = 0; i < task.bundle.count; i++) {
        uint32_t position = task.rows[i].position, row = task.bundle.first + i;
        kv_block_store(block_at(&task, position), position % BLOCK_POSITIONS, input(stage, 0, row) + column,
                       input(stage, 1, row) + column);
    }
}

/* Blocks that every row sees whole are taken by all the queries at once; the last one or two, a row at a time. */
static void walk_cache(const struct kernels *kernels, const struct cache_task *task, struct query *queries,
                       uint32_t group)
{
    uint32_t shared = (task->rows->position + 1) / BLOCK_POSITIONS * BLOCK_POSITIONS;
    for (uint32_t start = 0; start < shared; start += BLOCK_POSITIONS)
        kernels->attend(queries, task->bundle.count * group, block_at(task, start), BLOCK_POSITIONS);
    for (uint32_t i = 0; i < task->bundle.count; i++) {
        uint32_t length = task->rows[i].position + 1;
        for (uint32_t start = shared; start < length; start += BLOCK_POSITIONS)
            kernels->attend(queries + i * group, group, block_at(task, start), MIN(length - start, BLOCK_POSITIONS));
    }
}

static void attention(const struct stage *stage, uint32_t index)
{
    const struct program *program = stage->program;
    struct cache_task task = cache_task(stage, index);
    uint32_t size = task.cache->shape.head_size, group = group_size(program->activations.plan, stage->op);
    uint32_t n_queries = task.bundle.count * group, first_column = task.kv_head * group * size;
    struct query *queries = (struct query *)program->queries.data + pool_thread() * program->queries_per_thread;

    for (uint32_t q = 0; q < n_queries; q++) {
        const float *vector = input(stage, 0, task.bundle.first + q / group) + first_column + q % group * size;
        for (uint32_t i = 0; i < size; i++)
            queries[q].vector[i] = vector[i] * stage->op->scale;
        memset(queries[q].output, 0, size * sizeof(float));
        queries[q].max = -INFINITY;
        queries[q].sum = 0;
    }
    walk_cache(program->kernels, &task, queries, group);
    for (uint32_t q = 0; q < n_queries; q++) {
        float *out = output(stage, task.bundle.first + q / group) + first_column + q % group * size;
        float inverse = 1 / queries[q].sum;
        for (uint32_t i = 0; i < size; i++)
            out[i] = queries[q].output[i] * inverse;
    }
}

/* ---- The step's own ---- */

static void enter_head(const struct stage *stage, uint32_t task)
{
    (void)task;
    activations_enter_head(&stage->program->activations);
}

static void return_row(const struct stage *stage, uint32_t row)
{
    activations_return_row(&stage->program->activations, row, stage->program->logits);
}

const struct work *const op_work[OP_KIND_COUNT] = {
    [OP_EMBED] = &(const struct work){embed, by_row},
    [OP_RMS_NORM] = &(const struct work){rms_norm, by_row},
    [OP_MATMUL] = &(const struct work){matmul, by_batch_and_strip},
    [OP_ROPE] = &(const struct work){rope, by_row},
    [OP_CACHE_APPEND] = &(const struct work){cache_append, by_bundle_and_kv_head},
    [OP_ATTENTION] = &(const struct work){attention, by_bundle_and_kv_head},
    [OP_ADD] = &(const struct work){add, by_row},
    [OP_SWIGLU] = &(const struct work){swiglu, by_row},
    [OP_BIAS] = &(const struct work){bias, by_row},
    [OP_GATE] = &(const struct work){gate, by_row},
    [OP_CONVOLUTION] = &convolution_work,
    [OP_DELTA_RULE] = &delta_rule_work,
    [OP_ROUTE] = &(const struct work){route, by_row},
    [OP_TO_EXPERTS] = &experts_work,
    [OP_FROM_EXPERTS] = &experts_work,
};

const struct work pack_work = {pack, by_strip};
const struct work quantise_work = {quantise, by_row};
const struct work turns_work = {find_turns, by_row};
const struct work enter_head_work = {enter_head, in_one_task};
const struct work return_work = {return_row, by_row};
