#include "cuda/program.h"

#include "base/error.h"
#include "cuda/fusion.h"
#include "cuda/tiles.h"

/* What a multiprocessor's share of the bandwidth brings in while it waits for a phase: about two microseconds' worth.
 */
enum { PREFETCHED_BYTES_EACH = 48 << 10 };

struct writer {
    const struct storage *storage;
    const struct plan *plan;
    const struct fusion *fusions;
    struct schedule *schedule;
    bool is_wide;
    uint64_t state_values; /* of the ops so far */
    uint32_t expansions;
};

static ingot_status check_limit(const char *what, uint32_t value, uint32_t most, ingot_error *err)
{
    return value <= most ? INGOT_OK
                         : FAIL(err, INGOT_UNSUPPORTED, "cuda runs %s of at most %u, not %u", what, most, value);
}

ingot_status program_check(const struct plan *plan, ingot_error *err)
{
    for (uint32_t i = 0; i < plan->n_caches; i++)
        TRY(check_limit("a head size", plan->caches[i].head_size, MOST_HEAD_SIZE, err));
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if (op->kind == OP_DELTA_RULE)
            TRY(check_limit("a delta rule's key size", op->delta_rule->key_size, MOST_KEY_SIZE, err));
        if (op->kind == OP_ROUTE)
            TRY(check_limit("a count of experts", op->routing->experts, MOST_EXPERTS, err));
    }
    return INGOT_OK;
}

static const struct fusion *fusion_of(const struct writer *writer, const struct op *op)
{
    return &writer->fusions[op - writer->plan->ops];
}

static const void *constant_of(const struct writer *writer, const struct op *op)
{
    return weights_vector(&writer->storage->weights, writer->plan, op);
}

static struct operand operand_in(const struct writer *writer, int buffer)
{
    return (struct operand){.a = writer->storage->buffers[buffer], .width = writer->plan->buffers[buffer].width};
}

static struct result result_in(const struct writer *writer, int buffer)
{
    return (struct result){.out = writer->storage->buffers[buffer], .width = writer->plan->buffers[buffer].width};
}

/* The op's first input, or for a norm, a SwiGLU or a gate what it makes of its inputs. */
static struct operand operand_of(const struct writer *writer, const struct op *op)
{
    op = fusion_of(writer, op)->source ? fusion_of(writer, op)->source : op;
    struct operand operand = operand_in(writer, op->in[0]);
    operand.epsilon = op->epsilon;
    operand.gains = op->kind == OP_RMS_NORM ? constant_of(writer, op) : NULL;
    if (op->kind == OP_SWIGLU || op->kind == OP_GATE) {
        struct operand b = operand_in(writer, op->in[1]);
        operand.b = b.a;
        operand.blend = op->kind == OP_SWIGLU ? BLEND_SWIGLU : b.width == operand.width ? BLEND_GATE : BLEND_ONE_GATE;
    }
    return operand;
}

static struct result result_of(const struct writer *writer, const struct op *op)
{
    const struct op *add = op->kind == OP_ADD ? op : fusion_of(writer, op)->add;
    struct result result = result_in(writer, add ? add->out : op->out);
    result.bias = constant_of(writer, op->kind == OP_BIAS ? op : fusion_of(writer, op)->bias);
    if (add)
        result.addend = writer->storage->buffers[add->in[add == op || add->in[0] == op->out]];
    return result;
}

static struct stage stage_for(const struct writer *writer, const struct op *op, enum stage_kind kind)
{
    struct stage stage = {kind, .op = (uint32_t)(op - writer->plan->ops)};
    if (op_inputs(op->kind) > 0)
        stage.operand = operand_of(writer, op);
    if (op->kind != OP_CACHE_APPEND)
        stage.result = result_of(writer, op);
    if (kind == STAGE_EMBED || kind == STAGE_MATMUL || kind == STAGE_WIDE_MATMUL)
        stage.matrix = weights_matrix(&writer->storage->weights, writer->plan, op);
    return stage;
}

static void add(struct writer *writer, struct stage stage)
{
    schedule_add(writer->schedule, &stage);
}

static void write_wide_matmul(struct writer *writer, const struct op *op)
{
    struct stage stage = stage_for(writer, op, STAGE_WIDE_MATMUL);
    if (op[-1].kind != OP_MATMUL || op[-1].in[0] != op->in[0]) /* else it is rounded already */
        add(writer, (struct stage){STAGE_ROUND, stage.op, stage.operand, .result.out = writer->storage->rounded});
    stage.operand = (struct operand){.a = writer->storage->rounded};
    if (op->weight->type != WEIGHT_BF16) {
        float *copy = writer->storage->expanded[writer->expansions++ % EXPANDED_COPIES];
        add(writer, (struct stage){STAGE_EXPAND, stage.op, .result.out = copy, .matrix = stage.matrix});
        stage.matrix = matrix_for(&(struct tensor){.type = WEIGHT_BF16, op->weight->rows, op->weight->columns}, 1);
        stage.matrix.tiles = (const uint8_t *)copy;
    }
    add(writer, stage);
}

static struct experts experts_of(const struct writer *writer, const struct op *op)
{
    if (op->kind == OP_MATMUL)
        return (struct experts){.members_per_input = 1};
    int route = op->kind == OP_ROUTE ? op->out : op->in[1];
    return (struct experts){
        .companies = writer->storage->companies[route],
        .arrivals = writer->storage->route_arrivals[route],
        .count = op->routing->experts,
        .used = op->routing->used,
        .members_per_input = op->kind == OP_TO_EXPERTS ? op->routing->used : 1,
        .renormalises = op->routing->renormalises,
    };
}

/* With experts, each place in each row's route is a row of its own. */
static void write_matmul(struct writer *writer, const struct op *op)
{
    struct stage stage = stage_for(writer, op, STAGE_MATMUL);
    struct result result = stage.result;
    stage.experts = experts_of(writer, op);
    stage.operand.width = op->weight->columns;
    stage.result.width = stage.matrix.outputs;
    if (op->kind == OP_FROM_EXPERTS)
        stage.result = (struct result){.out = writer->storage->expert_rows, .width = result.width};
    add(writer, stage);
    if (op->kind == OP_FROM_EXPERTS) {
        struct operand rows = {.a = stage.result.out, .b = writer->storage->buffers[op->in[1]]};
        add(writer, (struct stage){STAGE_MIX, stage.op, rows, result, .experts = stage.experts});
    }
}

static void write_heads(struct writer *writer, const struct op *op)
{
    const struct op *norm = op->kind == OP_RMS_NORM ? op : fusion_of(writer, op)->norm;
    const struct op *rope = op->kind == OP_ROPE ? op : fusion_of(writer, op)->rope;
    struct stage stage = stage_for(writer, op, STAGE_HEADS);
    stage.heads = op->kind == OP_CACHE_APPEND ? writer->storage->caches[op->cache] : (struct heads){0};
    stage.heads.values = NULL;
    if (norm) {
        stage.operand = operand_of(writer, norm);
        stage.heads.size = norm->weight->columns;
    }
    if (rope) {
        stage.result = result_in(writer, rope->out);
        stage.heads.size = rope->rope->head_size;
        stage.heads.turns = constant_of(writer, rope);
        stage.heads.pairs = rope->rope->turned / 2;
        stage.heads.pairs_are_adjacent = rope->rope->pairing == ROPE_ADJACENT;
        stage.heads.magnitude = rope->rope->magnitude;
    }
    add(writer, stage);
    if (op->kind == OP_CACHE_APPEND) {
        stage = (struct stage){STAGE_HEADS, stage.op, operand_in(writer, op->in[1]),
                               .heads = writer->storage->caches[op->cache]};
        stage.heads.keys = NULL;
        add(writer, stage);
    }
}

static void write_attention(struct writer *writer, const struct op *op)
{
    struct stage stage = stage_for(writer, op, STAGE_ATTENTION);
    stage.heads = writer->storage->caches[op->cache];
    stage.heads.scale = op->scale;
    stage.heads.partials = writer->is_wide ? NULL : writer->storage->partials;
    stage.heads.arrivals = writer->storage->query_arrivals;
    add(writer, stage);
}

static void write_recurrence(struct writer *writer, const struct op *op)
{
    struct stage stage = stage_for(writer, op, op->kind == OP_DELTA_RULE ? STAGE_DELTA_RULE : STAGE_CONVOLUTION);
    stage.recurrence = (struct recurrence){writer->storage->states + writer->state_values, writer->storage->slot_values,
                                           constant_of(writer, op), .taps = op->weight->rows};
    writer->state_values += op_state_values(op);
    if (op->kind == OP_DELTA_RULE) {
        const struct delta_rule *rule = op->delta_rule;
        stage.operand.b = writer->storage->buffers[op->in[1]];
        stage.recurrence.strengths = writer->storage->buffers[op->in[2]];
        stage.recurrence.key_heads = rule->key_heads, stage.recurrence.value_heads = rule->value_heads;
        stage.recurrence.key_size = rule->key_size, stage.recurrence.value_size = rule->value_size;
        stage.recurrence.is_tiled = rule->is_tiled;
    }
    add(writer, stage);
}

static void write_op(struct writer *writer, const struct op *op)
{
    bool is_head_norm = op->kind == OP_RMS_NORM && op->weight->columns < writer->plan->buffers[op->out].width;
    if (op->kind == OP_MATMUL && writer->is_wide) {
        write_wide_matmul(writer, op);
    } else if (op->kind == OP_MATMUL || op_uses_experts(op)) {
        write_matmul(writer, op);
    } else if (op->kind == OP_ROPE || op->kind == OP_CACHE_APPEND || is_head_norm) {
        write_heads(writer, op);
    } else if (op->kind == OP_ATTENTION) {
        write_attention(writer, op);
    } else if (op->kind == OP_CONVOLUTION || op->kind == OP_DELTA_RULE) {
        write_recurrence(writer, op);
    } else if (op->kind == OP_ROUTE) {
        struct stage stage = stage_for(writer, op, STAGE_ROUTE);
        stage.experts = experts_of(writer, op);
        add(writer, stage);
    } else {
        add(writer, stage_for(writer, op, op->kind == OP_EMBED ? STAGE_EMBED : STAGE_ELEMENTS));
    }
}

static void write_ops(struct writer *writer, uint32_t first, uint32_t end)
{
    writer->state_values = 0;
    for (uint32_t i = first; i < end; i++)
        if (!writer->fusions[i].is_absorbed)
            write_op(writer, &writer->plan->ops[i]);
}

/* Returns the top keys. */
static const uint64_t *write_head(struct writer *writer, uint32_t start)
{
    const struct plan *plan = writer->plan;
    for (int buffer = 0; buffer < (int)plan->n_buffers; buffer++)
        if (plan_needs_buffer(plan, buffer, start))
            add(writer, (struct stage){STAGE_GATHER, plan->n_ops, .result = result_in(writer, buffer)});
    write_ops(writer, start, plan->n_ops);

    struct stage sift = {STAGE_SIFT, plan->n_ops, .operand = operand_in(writer, plan->logits)};
    for (size_t level = 0; level == 0 || sift.operand.width > MOST_TOP_K; level++) {
        sift.sieve = (struct sieve){level ? sift.sieve.kept : NULL, writer->storage->sifted[level % 2]};
        add(writer, sift);
        sift.operand.width = DIV_UP(sift.operand.width, SIFTED_KEYS) * MOST_TOP_K;
    }
    return sift.sieve.kept;
}

ingot_status program_write(struct program *program, const struct storage *storage, ingot_error *err)
{
    const struct plan *plan = storage->plan;
    struct schedule *schedule = &program->schedule;
    struct fusion *fusions = arena_alloc(&schedule->arena, plan->n_ops, sizeof *fusions);
    if (!fusions)
        return FAIL_NO_MEMORY(err);
    find_fusions(plan, fusions);
    struct writer writer = {storage, plan, fusions, .schedule = schedule};
    uint32_t start = head_start(plan);

    write_ops(&writer, 0, start);
    program->narrow_body = schedule_end_part(schedule);
    program->top_keys = write_head(&writer, start);
    program->head = schedule_end_part(schedule);
    writer.is_wide = true;
    write_ops(&writer, 0, start);
    program->wide_body = schedule_end_part(schedule);
    if (schedule->is_out_of_memory)
        return FAIL_NO_MEMORY(err);

    const struct gpu_info *gpu = gpu_describe(storage->gpu);
    schedule_prefetches(schedule, (struct phase_range){0, program->head.end},
                        storage->weights.memory + storage->weights.streamed_bytes,
                        (size_t)gpu->multiprocessors * PREFETCHED_BYTES_EACH, gpu->l2_bytes / 3);
    return INGOT_OK;
}

void program_free(struct program *program)
{
    arena_free(&program->schedule.arena);
}
