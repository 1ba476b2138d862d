#include "tensix/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensix/protocol/ops.h"

_Static_assert((int)BLOCK_POSITIONS == (int)CACHE_BLOCK_POSITIONS, "the kernels walk the engine's blocks");

/* ---- A task's descriptor, which is the same on every core but for attention's ---- */

static struct value value_of(const struct queue_source *source, const struct variable *variable)
{
    struct value value = variable->value;
    value.address += source->values;
    return value;
}

static struct value value_if_any(const struct queue_source *source, const struct variable *variable)
{
    return variable ? value_of(source, variable) : (struct value){0};
}

static const struct stored *stored_for(const struct queue_source *source, const struct task *task)
{
    return &source->storage->ops[task->source - source->plan->ops];
}

static struct descriptor describe_norm(const struct queue_source *source, const struct task *task)
{
    const struct tensor *gamma = task->source->weight;
    bool is_by_head = gamma->columns < source->plan->buffers[task->source->out].width;
    struct norm norm = {
        .out = value_of(source, task->out),
        .in = value_of(source, task->in[0]),
        .tiles = task->out->tiles,
        .summed = value_of(source, task->in[1]),
        .summed_tiles = is_by_head ? gamma->columns / TILE_SIDE : task->in[1]->tiles,
        .is_squared = task->in[1] != task->in[0],
        .is_by_head = is_by_head,
        .gamma = stored_for(source, task)->stripes,
        .inverse_width = bits_of_float(1.0F / (float)gamma->columns),
        .epsilon = bits_of_float(task->source->epsilon),
    };
    return norm_encode(DO_NORM, norm);
}

static struct descriptor describe_matmul(const struct queue_source *source, const struct task *task,
                                         enum descriptor_op op)
{
    const struct stored *stored = stored_for(source, task);
    struct matmul matmul = {
        .out = value_of(source, task->out),
        .in = value_of(source, task->in[0]),
        .addend = value_if_any(source, task->in[1]),
        .out_tiles = task->out->tiles,
        .in_tiles = task->in[0]->tiles,
        .format = stored->encoding.format,
        .ending = (uint16_t)task->variant,
    };
    for (uint32_t i = 0; i < matrix_count(&matmul); i++)
        matmul.matrices[i] = (struct matrix){stored[i].stripes, bits_of_float(encoding_factor(stored[i].encoding))};
    return matmul_encode(op, matmul);
}

static struct descriptor describe_experts(const struct queue_source *source, const struct task *task)
{
    const struct routing *routing = task->source->routing;
    struct descriptor whole = describe_matmul(source, task, task->op);
    struct matmul matmul = matmul_decode(&whole);
    uint32_t *inner_tiles = task->op == DO_TO_EXPERTS ? &matmul.out_tiles : &matmul.in_tiles;
    uint32_t expert_tiles = task->op == DO_TO_EXPERTS ? stored_for(source, task)->count / routing->experts
                                                      : task->source->weight->columns / TILE_SIDE;
    matmul.experts = (uint16_t)routing->experts;
    matmul.most_calls = (uint16_t)(*inner_tiles / expert_tiles);
    *inner_tiles = expert_tiles;
    return matmul_encode(task->op, matmul);
}

static struct descriptor describe_delta_rule(const struct queue_source *source, const struct task *task)
{
    const struct delta_rule *rule = task->source->delta_rule;
    struct delta_step step = {
        .out = value_of(source, task->out),
        .in = value_of(source, task->in[0]),
        .times = value_of(source, task->in[1]),
        .strengths = value_of(source, task->in[2]),
        .rates = stored_for(source, task)->stripes,
        .states = stored_for(source, task)->states,
        .key_heads = (uint16_t)rule->key_heads,
        .value_heads = (uint16_t)rule->value_heads,
        .key_tiles = (uint8_t)(rule->key_size / TILE_SIDE),
        .value_tiles = (uint8_t)(rule->value_size / TILE_SIDE),
        .is_tiled = rule->is_tiled,
        .epsilon = bits_of_float(task->source->epsilon),
        .key_size = bits_of_float((float)rule->key_size),
    };
    return delta_step_encode(DO_DELTA_RULE, step);
}

static struct descriptor describe(const struct queue_source *source, const struct task *task)
{
    if (task->op == DO_NORM)
        return describe_norm(source, task);
    if (task->op == DO_MATMUL || task->op == DO_BLOCKED_MATMUL)
        return describe_matmul(source, task, task->op);
    if (task->op == DO_TO_EXPERTS || task->op == DO_FROM_EXPERTS)
        return describe_experts(source, task);
    if (task->op == DO_DELTA_RULE)
        return describe_delta_rule(source, task);
    struct value out = value_if_any(source, task->out);
    struct value a = value_if_any(source, task->in[0]);
    struct value b = value_if_any(source, task->in[1]);
    uint32_t tiles = (task->in[0] ? task->in[0] : task->out)->tiles;
    switch (task->op) {
    case DO_EMBED: {
        uint32_t rows = task->variant == KEY_TOKEN ? task->source->weight->rows : source->capacity->context;
        return embed_encode(DO_EMBED,
                            (struct embed){out, tiles, task->variant, stored_for(source, task)->stripes, rows});
    }
    case DO_PICK:
        return pick_encode(DO_PICK, (struct pick){out, a, tiles});
    case DO_SQUARES:
        return squares_encode(DO_SQUARES, (struct squares){out, a, tiles});
    case DO_ELEMENTWISE:
        return elementwise_encode(
            DO_ELEMENTWISE, (struct elementwise){out, a, b, tiles, task->variant, stored_for(source, task)->stripes});
    case DO_ROPE: {
        const struct rope *rope = task->source->rope;
        enum pairing pairing = rope->pairing == ROPE_HALVES ? PAIR_HALVES : PAIR_ADJACENT;
        return rotation_encode(
            DO_ROPE, (struct rotation){out, a, b, tiles, rope->head_size / TILE_SIDE, task->in[1]->tiles, pairing});
    }
    case DO_APPEND:
        return append_encode(DO_APPEND,
                             (struct append){a, source->storage->caches[task->source->cache], task->variant});
    case DO_CONVOLVE: {
        const struct stored *stored = stored_for(source, task);
        return convolution_encode(DO_CONVOLVE, (struct convolution){out, a, tiles, task->source->weight->rows,
                                                                    stored->stripes, stored->states});
    }
    case DO_ROUTE: {
        const struct routing *routing = task->source->routing;
        return route_encode(DO_ROUTE, (struct route){a, routing->experts, routing->used, routing->renormalises});
    }
    default:
        return emit_encode(DO_EMIT, (struct emit){a, plan_logits_width(source->plan)});
    }
}

/* ---- A core's share ---- */

static void enqueue(struct queue *queue, struct descriptor descriptor, const struct task *task)
{
    descriptor.phase = (uint16_t)(task ? task->phase : 1);
    descriptor.flags = task && task->is_head ? FLAG_HEAD : 0;
    queue->descriptors[queue->count] = descriptor;
    queue->tasks[queue->count++] = task;
}

static bool is_attention(const struct task *task)
{
    return task->op == DO_ATTEND || task->op == DO_MERGE;
}

static uint32_t heads_on_a_core(const struct queue_source *source, const struct core_layout *layout,
                                const struct task *task)
{
    return DIV_UP(source->plan->caches[task->source->cache].kv_heads, layout->crews[NARROW].members);
}

static void enqueue_attention(const struct queue_source *source, const struct core_layout *layout,
                              const struct task *task, struct queue *queue)
{
    struct cache_shape cache = source->storage->caches[task->source->cache];
    const struct variable *rows = task->op == DO_ATTEND ? task->in[0] : task->out;
    const struct variable *partials = task->op == DO_ATTEND ? task->out : task->in[0];
    uint32_t n_cores = layout->crews[NARROW].members;
    uint32_t bytes = partials->bytes / heads_on_a_core(source, layout, task);
    uint32_t rank = gang_rank(cache.kv_heads, layout->self);
    for (uint32_t kv_head = 0; rank < gang_size(cache.kv_heads, n_cores) && kv_head < cache.kv_heads; kv_head++) {
        if (gang_core(cache.kv_heads, kv_head, rank, n_cores) != layout->self)
            continue;
        struct attention attention = {
            .queries = value_of(source, task->in[0]),
            .out = value_of(source, task->out),
            .cache = cache,
            .kv_head = kv_head,
            .group = rows->tiles / cache.head_tiles / cache.kv_heads,
            .partials = {value_of(source, partials).address + kv_head / n_cores * bytes, bytes},
            .scale = bits_of_float(task->source->scale * LOG2_E),
        };
        enqueue(queue, attention_encode(task->op, attention), task);
    }
}

static bool has_share(const struct core_layout *layout, const struct crew *crew, const struct task *task)
{
    const struct crew *narrow = &layout->crews[NARROW];
    if (task->op == DO_DELTA_RULE)
        return layout->self < MIN(narrow->members, task->out->tiles);
    if (crew->member >= crew->members || (is_expander(crew) && task->op != DO_BLOCKED_MATMUL))
        return false;
    const struct variable *owned = task->out ? task->out : task->in[0];
    bool is_for_all = task->op == DO_ROUTE || task->op == DO_TO_EXPERTS || task->op == DO_FROM_EXPERTS;
    return is_for_all || own_share(crew, owned->value, owned->tiles).count > 0;
}

static void enqueue_share(const struct queue_source *source, const struct core_layout *layout, const struct task *task,
                          struct queue *queue)
{
    const struct crew *crew = &layout->crews[task->is_head ? NARROW : source->mode];
    bool expands = is_expander(crew) && task->op == DO_BLOCKED_MATMUL;
    if (has_share(layout, crew, task))
        enqueue(queue, expands ? describe_matmul(source, task, DO_EXPAND) : describe(source, task), task);
}

size_t most_descriptors(const struct queue_source *source, const struct core_layout *layout)
{
    const struct schedule *schedule = source->schedule;
    size_t count = 1;
    for (uint32_t i = 0; i < schedule->n_tasks; i++)
        count += is_attention(&schedule->tasks[i]) ? heads_on_a_core(source, layout, &schedule->tasks[i]) : 1;
    return count;
}

/* Every core comes to the first barrier, so that none can fall a whole step behind. */
ingot_status queue_fill(const struct queue_source *source, const struct core_layout *layout, struct queue *queue,
                        ingot_error *err)
{
    size_t room = most_descriptors(source, layout);
    *queue = (struct queue){calloc(room, sizeof *queue->descriptors), calloc(room, sizeof(struct task *)), 0};
    if (!queue->descriptors || !queue->tasks)
        return FAIL_NO_MEMORY(err);
    const struct task *task = source->schedule->tasks;
    const struct task *end = task + source->schedule->n_tasks;
    for (uint32_t phase = 1; phase < source->schedule->n_phases; phase++) {
        uint32_t before = queue->count;
        for (; task < end && task->phase == phase; task++)
            (is_attention(task) ? enqueue_attention : enqueue_share)(source, layout, task, queue);
        if (queue->count == 0)
            enqueue(queue, (struct descriptor){.op = DO_NOTHING}, NULL);
        if (queue->count > before)
            queue->descriptors[queue->count - 1].flags |= FLAG_ARRIVES;
    }
    return INGOT_OK;
}

void queue_free(struct queue *queue)
{
    free(queue->descriptors);
    free(queue->tasks);
    *queue = (struct queue){0};
}

/* ---- Weights that stay ---- */

/* From the end: the output matrix is the one place where DRAM is the limit even if the layers are not. */
uint32_t queue_keep_weights(struct queue *queue, const struct crew *crew, uint32_t room)
{
    uint32_t kept = 0;
    for (struct descriptor *descriptor = queue->descriptors + queue->count; descriptor-- > queue->descriptors;) {
        if (descriptor->op != DO_MATMUL)
            continue;
        struct matmul matmul = matmul_decode(descriptor);
        uint32_t bytes = matrix_count(&matmul) * stripe_bytes(matmul.format, matmul.in_tiles);
        matmul.kept = MIN(own_share(crew, matmul.out, matmul.out_tiles).count, (room - kept) / bytes);
        kept += matmul.kept * bytes;
        memcpy(descriptor->words, &matmul, sizeof matmul);
    }
    return kept;
}
