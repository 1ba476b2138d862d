#include "model/plan.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

static const struct op_traits {
    const char *name;
    unsigned inputs;
    bool writes, in_place, has_weight, has_cache;
} op_traits[OP_KIND_COUNT] = {
    [OP_EMBED] = {"embed", 0, .writes = true, .has_weight = true},
    [OP_RMS_NORM] = {"rms_norm", 1, .writes = true, .in_place = true, .has_weight = true},
    [OP_MATMUL] = {"matmul", 1, .writes = true, .has_weight = true},
    [OP_ROPE] = {"rope", 1, .writes = true, .in_place = true},
    [OP_CACHE_APPEND] = {"cache_append", 2, .has_cache = true},
    [OP_ATTENTION] = {"attention", 1, .writes = true, .has_cache = true},
    [OP_ADD] = {"add", 2, .writes = true, .in_place = true},
    [OP_SWIGLU] = {"swiglu", 2, .writes = true, .in_place = true},
};

const char *op_name(enum op_kind kind)
{
    return (unsigned)kind < OP_KIND_COUNT ? op_traits[kind].name : "unknown";
}

static bool is_buffer(const struct plan *plan, int buffer)
{
    return buffer >= 0 && (uint32_t)buffer < plan->n_buffers && plan->buffers[buffer].width > 0;
}

static bool is_weight(const struct tensor *weight)
{
    return weight && weight->data && (unsigned)weight->type < WEIGHT_TYPE_COUNT && weight->rows > 0 &&
           weight->columns % weight_traits[weight->type].block_values == 0;
}

static uint64_t width_of(const struct plan *plan, int buffer)
{
    return is_buffer(plan, buffer) ? plan->buffers[buffer].width : 0;
}

static uint64_t cache_width(const struct plan *plan, const struct op *op)
{
    return (uint64_t)plan->caches[op->cache].kv_heads * plan->caches[op->cache].head_size;
}

static bool divides(uint64_t part, uint64_t whole)
{
    return part > 0 && whole % part == 0;
}

static bool shapes_agree(const struct plan *plan, const struct op *op)
{
    uint64_t out = width_of(plan, op->out), a = width_of(plan, op->in[0]), b = width_of(plan, op->in[1]);
    switch (op->kind) {
    case OP_EMBED:
        return op->weight->columns == out;
    case OP_RMS_NORM:
        return out == a && op->weight->rows == 1 && op->weight->columns == a;
    case OP_MATMUL:
        return op->weight->rows == out && op->weight->columns == a;
    case OP_ROPE:
        return out == a && op->rope->head_size % 2 == 0 && divides(op->rope->head_size, a);
    case OP_CACHE_APPEND:
        return a == b && a == cache_width(plan, op);
    case OP_ATTENTION:
        return out == a && divides(cache_width(plan, op), a);
    default:
        return out == a && a == b;
    }
}

/* What is wrong with an op, or NULL. */
static const char *fault_of(const struct plan *plan, uint32_t index, const bool *written)
{
    const struct op *op = &plan->ops[index];
    if ((unsigned)op->kind >= OP_KIND_COUNT)
        return "is of no known kind";
    const struct op_traits *traits = &op_traits[op->kind];
    for (unsigned i = 0; i < traits->inputs; i++) {
        if (!is_buffer(plan, op->in[i]))
            return "reads no valid buffer";
        if (!written[op->in[i]])
            return "reads a buffer before it is written";
        if (traits->writes && !traits->in_place && op->in[i] == op->out)
            return "cannot run in place";
    }
    if (traits->writes && !is_buffer(plan, op->out))
        return "writes no valid buffer";
    if (traits->has_weight && !is_weight(op->weight))
        return "has no valid weight";
    if (traits->has_cache && op->cache >= plan->n_caches)
        return "names no valid cache";
    if (traits->has_cache && index >= plan->first_head_op)
        return "touches a cache in the head";
    if (op->kind == OP_ROPE && (!op->rope || !op->rope->frequencies))
        return "has no frequencies";
    if (!isfinite(op->epsilon) || op->epsilon < 0 || !isfinite(op->scale))
        return "has a constant out of range";
    return shapes_agree(plan, op) ? NULL : "has shapes that disagree";
}

static ingot_status check_ops(const struct plan *plan, bool *written, ingot_error *err)
{
    for (uint32_t i = 0; i < plan->n_ops; i++) {
        const struct op *op = &plan->ops[i];
        const char *fault = fault_of(plan, i, written);
        if (fault)
            return FAIL(err, INGOT_BAD_ARGUMENT, "op %u of the plan (%s) %s", i, op_name(op->kind), fault);
        if (op_traits[op->kind].writes)
            written[op->out] = true;
    }
    return written[plan->logits] ? INGOT_OK : FAIL(err, INGOT_BAD_ARGUMENT, "the plan never writes its logits");
}

ingot_status plan_check(const struct plan *plan, ingot_error *err)
{
    if (!is_buffer(plan, plan->logits))
        return FAIL(err, INGOT_BAD_ARGUMENT, "the plan has no buffer for its logits");
    if (plan->first_head_op > plan->n_ops)
        return FAIL(err, INGOT_BAD_ARGUMENT, "the plan's head starts past its last op");
    bool *written = calloc(plan->n_buffers, sizeof *written);
    if (!written)
        return FAIL_NO_MEMORY(err);
    ingot_status status = check_ops(plan, written, err);
    free(written);
    return status;
}
