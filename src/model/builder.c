#include "model/builder.h"

#include "base/error.h"

void *allocated(struct builder *builder, void *memory)
{
    if (!memory && builder->status == INGOT_OK)
        builder->status = FAIL_NO_MEMORY(builder->err);
    return memory;
}

/* `items` with `item` after its last. */
static void *appended(struct builder *builder, void *items, uint32_t *count, const void *item, size_t size)
{
    if (builder->status != INGOT_OK)
        return items;
    char *grown = allocated(builder, arena_grow(builder->source->arena, items, *count, size));
    if (!grown)
        return items;
    memcpy(grown + (*count)++ * size, item, size);
    return grown;
}

bool next_layer(struct builder *builder)
{
    return builder->layers_begun++ < builder->config->layers;
}

int buffer_named(struct builder *builder, const char *name, uint32_t width)
{
    struct plan *plan = builder->plan;
    for (uint32_t i = 0; i < plan->n_buffers; i++)
        if (strcmp(plan->buffers[i].name, name) == 0)
            return (int)i;
    struct plan_buffer buffer = {name, width};
    plan->buffers = appended(builder, plan->buffers, &plan->n_buffers, &buffer, sizeof buffer);
    return (int)plan->n_buffers - 1;
}

uint32_t width_of(const struct builder *builder, int buffer)
{
    return builder->status == INGOT_OK ? builder->plan->buffers[buffer].width : 0;
}

uint32_t new_cache(struct builder *builder, uint32_t kv_heads, uint32_t head_size)
{
    struct plan *plan = builder->plan;
    struct cache cache = {kv_heads, head_size};
    plan->caches = appended(builder, plan->caches, &plan->n_caches, &cache, sizeof cache);
    return plan->n_caches - 1;
}

void emit(struct builder *builder, struct op op)
{
    struct plan *plan = builder->plan;
    for (uint32_t i = op_inputs(op.kind); i < MAX_OP_INPUTS; i++)
        op.in[i] = NO_BUFFER;
    plan->ops = appended(builder, plan->ops, &plan->n_ops, &op, sizeof op);
    if (op.kind == OP_ATTENTION || op.kind == OP_DELTA_RULE)
        plan->first_head_op = plan->n_ops;
}

ingot_status plan_build(const struct source *source, const struct config *config, plan_writer *write, struct plan *plan,
                        ingot_error *err)
{
    const struct tensor_table *table = &source->table;
    struct builder builder = {.source = source, .config = config, .plan = plan, .err = err};
    if (!(builder.used = arena_alloc(source->arena, table->count, sizeof *builder.used)))
        return FAIL_NO_MEMORY(err);
    *plan = (struct plan){.logits = NO_BUFFER};
    write(&builder);
    TRY(builder.status);
    for (size_t i = 0; i < table->count; i++)
        if (!builder.used[i])
            return FAIL(err, INGOT_UNSUPPORTED, "%s has a tensor %s, which Ingot's %s does not use", source->path,
                        table->tensors[i].name, source->architecture);
    return plan_check(plan, err);
}
