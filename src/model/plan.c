#include "model/plan.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

static const struct op_traits {
    const char *name;
    unsigned inputs;
    bool writes, in_place, has_weight, has_cache, has_state, has_routing;
} op_traits[OP_KIND_COUNT] = {
    [OP_EMBED] = {"embed", 0, .writes = true, .has_weight = true},
    [OP_RMS_NORM] = {"rms_norm", 1, .writes = true, .in_place = true, .has_weight = true},
    [OP_MATMUL] = {"matmul", 1, .writes = true, .has_weight = true},
    [OP_ROPE] = {"rope", 1, .writes = true, .in_place = true},
    [OP_CACHE_APPEND] = {"cache_append", 2, .has_cache = true},
    [OP_ATTENTION] = {"attention", 1, .writes = true, .has_cache = true},
    [OP_ADD] = {"add", 2, .writes = true, .in_place = true},
    [OP_SWIGLU] = {"swiglu", 2, .writes = true, .in_place = true},
    [OP_BIAS] = {"bias", 1, .writes = true, .in_place = true, .has_weight = true},
    [OP_GATE] = {"gate", 2, .writes = true, .in_place = true},
    [OP_CONVOLUTION] = {"convolution", 1, .writes = true, .has_weight = true, .has_state = true},
    [OP_DELTA_RULE] = {"delta_rule", 3, .writes = true, .has_weight = true, .has_state = true},
    [OP_ROUTE] = {"route", 1, .writes = true, .has_routing = true},
    [OP_TO_EXPERTS] = {"to_experts", 2, .writes = true, .has_weight = true, .has_routing = true},
    [OP_FROM_EXPERTS] = {"from_experts", 2, .writes = true, .has_weight = true, .has_routing = true},
};

const char *op_name(enum op_kind kind)
{
    return (unsigned)kind < OP_KIND_COUNT ? op_traits[kind].name : "unknown";
}

uint32_t op_inputs(enum op_kind kind)
{
    return op_traits[kind].inputs;
}

bool op_reads(const struct op *op, int buffer)
{
    for (uint32_t i = 0; i < op_inputs(op->kind); i++)
        if (op->in[i] == buffer)
            return true;
    return false;
}

bool op_writes(const struct op *op, int buffer)
{
    return op_traits[op->kind].writes && op->out == buffer;
}

uint64_t op_state_values(const struct op *op)
{
    const struct delta_rule *rule = op->delta_rule;
    if (op->kind == OP_DELTA_RULE)
        return (uint64_t)rule->value_heads * rule->key_size * rule->value_size;
    return op->kind == OP_CONVOLUTION ? (uint64_t)(op->weight->rows - 1) * op->weight->columns : 0;
}

bool plan_has_experts(const struct plan *plan)
{
    for (uint32_t i = 0; i < plan->n_ops; i++)
        if (plan->ops[i].routing)
            return true;
    return false;
}

bool plan_needs_buffer(const struct plan *plan, int buffer, uint32_t index)
{
    for (const struct op *op = plan->ops + index; op < plan->ops + plan->n_ops; op++)
        if (op_reads(op, buffer) || op_writes(op, buffer))
            return op_reads(op, buffer);
    return buffer == plan->logits;
}

/* ---- Checking ---- */

static bool is_buffer(const struct plan *plan, int buffer)
{
    return buffer >= 0 && (uint32_t)buffer < plan->n_buffers && plan->buffers[buffer].width > 0;
}

static bool is_weight(const struct tensor *weight)
{
    return weight && (weight->data || weight->runs) && (unsigned)weight->type < WEIGHT_TYPE_COUNT && weight->rows > 0 &&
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

static bool rope_agrees(const struct rope *rope, uint64_t width)
{
    return divides(rope->head_size, width) && rope->turned > 0 && rope->turned % 2 == 0 &&
           rope->turned <= rope->head_size && isfinite(rope->magnitude) && rope->magnitude > 0;
}

static bool delta_rule_agrees(const struct plan *plan, const struct op *op)
{
    const struct delta_rule *rule = op->delta_rule;
    uint64_t keys = (uint64_t)rule->key_heads * rule->key_size, values = (uint64_t)rule->value_heads * rule->value_size;
    return divides(rule->key_heads, rule->value_heads) && keys > 0 && width_of(plan, op->out) == values &&
           width_of(plan, op->in[0]) == 2 * keys + values && width_of(plan, op->in[1]) == rule->value_heads &&
           width_of(plan, op->in[2]) == rule->value_heads && op->weight->rows == 1 &&
           op->weight->columns == rule->value_heads;
}

static bool experts_agree(const struct plan *plan, const struct op *op)
{
    uint64_t experts = op->routing->experts, used = op->routing->used;
    uint64_t out = width_of(plan, op->out), a = width_of(plan, op->in[0]);
    if (used == 0 || used > experts)
        return false;
    if (op->kind == OP_ROUTE)
        return a == experts && out == 2 * used;
    uint64_t outputs = op->weight->rows / experts, inputs = op->weight->columns;
    return divides(experts, op->weight->rows) && width_of(plan, op->in[1]) == 2 * used &&
           (op->kind == OP_TO_EXPERTS ? a == inputs && out == used * outputs : a == used * inputs && out == outputs);
}

/* Back ends take a route's numbers for experts, so nothing else may have written it. */
static bool has_its_route(const struct plan *plan, const struct op *op)
{
    const struct op *writer = op - 1;
    while (writer > plan->ops && !op_writes(writer, op->in[1]))
        writer--;
    return writer->kind == OP_ROUTE && writer->routing == op->routing;
}

static bool shapes_agree(const struct plan *plan, const struct op *op)
{
    uint64_t out = width_of(plan, op->out), a = width_of(plan, op->in[0]), b = width_of(plan, op->in[1]);
    switch (op->kind) {
    case OP_EMBED:
        return op->weight->columns == out;
    case OP_RMS_NORM:
        return out == a && op->weight->rows == 1 && divides(op->weight->columns, a);
    case OP_BIAS:
        return out == a && op->weight->rows == 1 && op->weight->columns == a;
    case OP_GATE:
        return out == a && (b == a || b == 1) && op->out != op->in[1];
    case OP_CONVOLUTION:
        return out == a && op->weight->rows > 1 && op->weight->columns == a;
    case OP_DELTA_RULE:
        return delta_rule_agrees(plan, op);
    case OP_ROUTE:
    case OP_TO_EXPERTS:
    case OP_FROM_EXPERTS:
        return experts_agree(plan, op);
    case OP_MATMUL:
        return op->weight->rows == out && op->weight->columns == a;
    case OP_ROPE:
        return out == a && rope_agrees(op->rope, a);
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
    if ((traits->has_cache || traits->has_state) && index >= plan->first_head_op)
        return "touches a cache in the head";
    if ((op->kind == OP_DELTA_RULE && !op->delta_rule) || (traits->has_routing && !op->routing))
        return "has no sizes";
    if (traits->has_routing && op->kind != OP_ROUTE && !has_its_route(plan, op))
        return "reads no route for its experts";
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
