#include "model/builder.h"

#include <stdio.h>

#include "base/error.h"

static const char *const layer_prefixes[SOURCE_FORMAT_COUNT] = {"blk", "model.layers"};

static const struct {
    bool is_per_layer;
    const char *names[SOURCE_FORMAT_COUNT];
} roles[ROLE_COUNT] = {
    [ROLE_EMBEDDING] = {false, {"token_embd", "model.embed_tokens"}},
    [ROLE_ATTENTION_NORM] = {true, {"attn_norm", "input_layernorm"}},
    [ROLE_QUERY] = {true, {"attn_q", "self_attn.q_proj"}},
    [ROLE_KEY] = {true, {"attn_k", "self_attn.k_proj"}},
    [ROLE_VALUE] = {true, {"attn_v", "self_attn.v_proj"}},
    [ROLE_ATTENTION_OUTPUT] = {true, {"attn_output", "self_attn.o_proj"}},
    [ROLE_FEED_FORWARD_NORM] = {true, {"ffn_norm", "post_attention_layernorm"}},
    [ROLE_GATE] = {true, {"ffn_gate", "mlp.gate_proj"}},
    [ROLE_UP] = {true, {"ffn_up", "mlp.up_proj"}},
    [ROLE_DOWN] = {true, {"ffn_down", "mlp.down_proj"}},
    [ROLE_OUTPUT_NORM] = {false, {"output_norm", "model.norm"}},
    [ROLE_OUTPUT] = {false, {"output", "lm_head"}},
};

struct builder {
    const struct source *source;
    struct plan *plan;
    bool may_tie;
    bool *used; /* for each tensor of the source */
    uint32_t layer;
    ingot_status status;
    ingot_error *err;
};

/* `items` with `item` after its last. */
static void *appended(struct builder *builder, void *items, uint32_t *count, const void *item, size_t size)
{
    if (builder->status != INGOT_OK)
        return items;
    char *grown = arena_grow(builder->source->arena, items, *count, size);
    if (!grown) {
        builder->status = FAIL_NO_MEMORY(builder->err);
        return items;
    }
    memcpy(grown + (*count)++ * size, item, size);
    return grown;
}

int new_buffer(struct builder *builder, const char *name, uint32_t width)
{
    struct plan *plan = builder->plan;
    struct buffer buffer = {name, width};
    plan->buffers = appended(builder, plan->buffers, &plan->n_buffers, &buffer, sizeof buffer);
    return (int)plan->n_buffers - 1;
}

uint32_t new_cache(struct builder *builder, uint32_t kv_heads, uint32_t head_size)
{
    struct plan *plan = builder->plan;
    struct cache cache = {kv_heads, head_size};
    plan->caches = appended(builder, plan->caches, &plan->n_caches, &cache, sizeof cache);
    return plan->n_caches - 1;
}

void begin_layer(struct builder *builder, uint32_t layer)
{
    builder->layer = layer;
}

void begin_head(struct builder *builder, int logits)
{
    builder->plan->first_head_op = builder->plan->n_ops;
    builder->plan->logits = logits;
}

static const struct tensor *bind(struct builder *builder, enum role role, uint32_t rows, uint32_t columns)
{
    if (builder->status != INGOT_OK)
        return NULL;
    const struct source *source = builder->source;
    char name[128];
    if (roles[role].is_per_layer)
        snprintf(name, sizeof name, "%s.%u.%s.weight", layer_prefixes[source->format], builder->layer,
                 roles[role].names[source->format]);
    else
        snprintf(name, sizeof name, "%s.weight", roles[role].names[source->format]);

    const struct tensor *tensor = tensor_table_find(&source->table, name);
    if (!tensor && role == ROLE_OUTPUT && builder->may_tie)
        return bind(builder, ROLE_EMBEDDING, rows, columns);
    if (!tensor)
        builder->status = FAIL(builder->err, INGOT_BAD_FILE, "%s has no tensor %s", source->path, name);
    else if (tensor->rows != rows || tensor->columns != columns)
        builder->status =
            FAIL(builder->err, INGOT_BAD_FILE, "%s: tensor %s is %u x %u, and the model's sizes make it %u x %u",
                 source->path, name, tensor->rows, tensor->columns, rows, columns);
    else
        builder->used[tensor - source->table.tensors] = true;
    return tensor;
}

static uint32_t width_of(const struct builder *builder, int buffer)
{
    return builder->status == INGOT_OK ? builder->plan->buffers[buffer].width : 0;
}

static void emit(struct builder *builder, struct op op)
{
    builder->plan->ops = appended(builder, builder->plan->ops, &builder->plan->n_ops, &op, sizeof op);
}

void emit_embed(struct builder *builder, int out, enum role weight, uint32_t vocabulary)
{
    const struct tensor *table = bind(builder, weight, vocabulary, width_of(builder, out));
    emit(builder, (struct op){OP_EMBED, out, {NO_BUFFER, NO_BUFFER}, .weight = table});
}

void emit_rms_norm(struct builder *builder, int out, int in, enum role weight, float epsilon)
{
    const struct tensor *gains = bind(builder, weight, 1, width_of(builder, in));
    emit(builder, (struct op){OP_RMS_NORM, out, {in, NO_BUFFER}, .weight = gains, .epsilon = epsilon});
}

void emit_matmul(struct builder *builder, int out, int in, enum role weight)
{
    const struct tensor *matrix = bind(builder, weight, width_of(builder, out), width_of(builder, in));
    emit(builder, (struct op){OP_MATMUL, out, {in, NO_BUFFER}, .weight = matrix});
}

void emit_rope(struct builder *builder, int out, int in, const struct rope *rope)
{
    emit(builder, (struct op){OP_ROPE, out, {in, NO_BUFFER}, .rope = rope});
}

void emit_cache_append(struct builder *builder, uint32_t cache, int keys, int values)
{
    emit(builder, (struct op){OP_CACHE_APPEND, NO_BUFFER, {keys, values}, .cache = cache});
}

void emit_attention(struct builder *builder, int out, int queries, uint32_t cache, float scale)
{
    emit(builder, (struct op){OP_ATTENTION, out, {queries, NO_BUFFER}, .cache = cache, .scale = scale});
}

void emit_add(struct builder *builder, int out, int a, int b)
{
    emit(builder, (struct op){.kind = OP_ADD, .out = out, .in = {a, b}});
}

void emit_swiglu(struct builder *builder, int out, int gate, int up)
{
    emit(builder, (struct op){.kind = OP_SWIGLU, .out = out, .in = {gate, up}});
}

ingot_status plan_build(const struct source *source, const struct config *config, plan_writer *write, struct plan *plan,
                        ingot_error *err)
{
    const struct tensor_table *table = &source->table;
    struct builder builder = {.source = source, .plan = plan, .may_tie = config->may_tie, .err = err};
    if (!(builder.used = arena_alloc(source->arena, table->count, sizeof *builder.used)))
        return FAIL_NO_MEMORY(err);
    *plan = (struct plan){.logits = NO_BUFFER};
    write(&builder, config);
    TRY(builder.status);
    for (size_t i = 0; i < table->count; i++)
        if (!builder.used[i])
            return FAIL(err, INGOT_UNSUPPORTED, "%s has a tensor %s, which Ingot's %s does not use", source->path,
                        table->tensors[i].name, source->architecture);
    return plan_check(plan, err);
}
