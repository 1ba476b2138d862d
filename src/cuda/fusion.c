#include "cuda/fusion.h"

/* The body or the head. */
struct part {
    const struct plan *plan;
    const struct op *first, *end;
    struct fusion *fusions;
};

static struct fusion *fusion_of(struct part part, const struct op *op)
{
    return &part.fusions[op - part.plan->ops];
}

bool op_touches(const struct op *op, int buffer)
{
    return op_reads(op, buffer) || op_writes(op, buffer);
}

uint32_t head_start(const struct plan *plan)
{
    uint32_t start = plan->first_head_op;
    for (uint32_t i = start; i < plan->n_ops; i++) {
        uint32_t route = i;
        while (op_uses_experts(&plan->ops[i]) && !op_writes(&plan->ops[--route], plan->ops[i].in[1]))
            continue;
        start = route < start ? i + 1 : start;
    }
    return start;
}

/* The nearest op in one direction that touches the buffer, if it is of this kind and works in place. */
static const struct op *neighbour(struct part part, const struct op *op, int direction, int buffer, enum op_kind kind)
{
    for (ptrdiff_t i = op - part.first + direction; i >= 0 && i < part.end - part.first; i += direction) {
        const struct op *other = &part.first[i];
        if (op_touches(other, buffer))
            return other->kind == kind && other->out == other->in[0] ? other : NULL;
    }
    return NULL;
}

static const struct op *absorb(struct part part, const struct op *op)
{
    if (op)
        fusion_of(part, op)->is_absorbed = true;
    return op;
}

static void fuse_heads(struct part part, const struct op *op)
{
    const struct op *rope = op->kind == OP_ROPE ? op : neighbour(part, op, -1, op->in[0], OP_ROPE);
    if (!rope || rope->out != rope->in[0] ||
        (rope != op && rope->rope->head_size != part.plan->caches[op->cache].head_size))
        return;
    const struct op *norm = neighbour(part, rope, -1, op->in[0], OP_RMS_NORM);
    fusion_of(part, op)->rope = rope == op ? NULL : absorb(part, rope);
    if (norm && norm->weight->columns == rope->rope->head_size)
        fusion_of(part, op)->norm = absorb(part, norm);
}

static bool can_be_source(const struct plan *plan, const struct op *op, const struct op *reader)
{
    bool is_whole_norm = op->kind == OP_RMS_NORM && op->weight->columns == plan->buffers[op->out].width;
    if (reader->kind == OP_FROM_EXPERTS) /* it reads a row as several */
        return op->kind == OP_SWIGLU;
    return (reader->kind == OP_MATMUL || reader->kind == OP_TO_EXPERTS) &&
           (is_whole_norm || op->kind == OP_SWIGLU || op->kind == OP_GATE);
}

/* Leaves an op to its readers, if all are matmuls and its own inputs last until they are done. */
static void defer(struct part part, const struct op *op)
{
    const struct op *end = op + 1;
    for (; plan_needs_buffer(part.plan, op->out, end - part.plan->ops); end++) {
        if (end == part.end || (op_reads(end, op->out) && !can_be_source(part.plan, op, end)))
            return;
        if (end->kind != OP_CACHE_APPEND && op_reads(op, end->out))
            return;
    }
    absorb(part, op);
    for (const struct op *reader = op + 1; reader < end; reader++)
        if (op_reads(reader, op->out))
            fusion_of(part, reader)->source = op;
}

static void fuse_results(struct part part, const struct op *op)
{
    struct fusion *fusion = fusion_of(part, op);
    fusion->bias = absorb(part, neighbour(part, op, 1, op->out, OP_BIAS));
    const struct op *add = op + 1 + (op + 1 == fusion->bias);
    if (add == part.end || add->kind != OP_ADD || !op_reads(add, op->out) || add->in[0] == add->in[1])
        return;
    bool is_needed = add->out != op->out && plan_needs_buffer(part.plan, op->out, add + 1 - part.plan->ops);
    bool spoils_input = op_reads(op, add->out) || (fusion->source && op_reads(fusion->source, add->out));
    if (!is_needed && !spoils_input)
        fusion->add = absorb(part, add);
}

static void fuse_part(struct part part)
{
    for (const struct op *op = part.end; op-- > part.first;)
        if (!fusion_of(part, op)->is_absorbed && (op->kind == OP_CACHE_APPEND || op->kind == OP_ROPE))
            fuse_heads(part, op);
    for (const struct op *op = part.first; op < part.end; op++) {
        if (fusion_of(part, op)->is_absorbed)
            continue;
        if (op->kind == OP_RMS_NORM || op->kind == OP_SWIGLU || op->kind == OP_GATE)
            defer(part, op);
        else if (op->kind == OP_MATMUL || op->kind == OP_FROM_EXPERTS)
            fuse_results(part, op);
    }
}

void find_fusions(const struct plan *plan, struct fusion *fusions)
{
    const struct op *head = plan->ops + head_start(plan);
    fuse_part((struct part){plan, plan->ops, head, fusions});
    fuse_part((struct part){plan, head, plan->ops + plan->n_ops, fusions});
}
