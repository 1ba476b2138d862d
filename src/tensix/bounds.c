#include "tensix/bounds.h"

#include "base/error.h"
#include "tensix/fusion.h"
#include "tensix/protocol/ops.h"
#include "tensix/schedule.h"

static ingot_status check_multiple(const char *op, const char *what, uint32_t size, uint32_t unit, ingot_error *err)
{
    if (size % unit != 0)
        return FAIL(err, INGOT_UNSUPPORTED, "%s on Tensix needs %s that is a multiple of %u, not %u", op, what, unit,
                    size);
    return INGOT_OK;
}

static ingot_status check_most(const char *op, const char *what, uint32_t count, uint32_t most, ingot_error *err)
{
    if (count > most)
        return FAIL(err, INGOT_UNSUPPORTED, "%s on Tensix takes up to %u %s, not %u", op, most, what, count);
    return INGOT_OK;
}

static ingot_status check_rope(const struct rope *rope, ingot_error *err)
{
    uint32_t unit = rope->pairing == ROPE_HALVES ? 2 * TILE_SIDE : TILE_SIDE;
    TRY(check_multiple("RoPE", rope->turned < rope->head_size ? "a turned part of a head" : "a head size", rope->turned,
                       unit, err));
    return check_multiple("RoPE", "a head size", rope->head_size, TILE_SIDE, err);
}

static ingot_status check_attention(const struct plan *plan, const struct op *op, ingot_error *err)
{
    if (!(op->scale > 0))
        return FAIL(err, INGOT_UNSUPPORTED, "attention on Tensix needs a scale above zero, not %g", op->scale);
    const struct cache *cache = &plan->caches[op->cache];
    uint32_t group = plan->buffers[op->out].width / cache->head_size / cache->kv_heads;
    return check_most("attention", "heads for each KV head", group, MAX_GROUP, err);
}

static ingot_status check_delta_rule(const struct delta_rule *rule, ingot_error *err)
{
    const char *name = "the delta rule";
    TRY(check_multiple(name, "a key size", rule->key_size, TILE_SIDE, err));
    TRY(check_multiple(name, "a value size", rule->value_size, TILE_SIDE, err));
    TRY(check_most(name, "numbers in a key", rule->key_size, MAX_KEY_TILES * TILE_SIDE, err));
    TRY(check_most(name, "numbers in a value", rule->value_size, UINT8_MAX * TILE_SIDE, err));
    return check_most(name, "heads", rule->value_heads, UINT16_MAX, err);
}

/* A core has one roster, and a route is nowhere else. */
static bool is_on_roster(const struct plan *plan, const struct op *op, int buffer)
{
    const struct op *head = plan->ops + plan->first_head_op, *route = op;
    while (route > plan->ops && route->kind != OP_ROUTE)
        route--;
    return route->kind == OP_ROUTE && route->out == buffer && (route >= head) == (op >= head);
}

static ingot_status check_experts(const struct plan *plan, uint32_t index, ingot_error *err)
{
    const char *name = "a mixture of experts";
    const struct op *op = &plan->ops[index];
    uint32_t start = op->kind == OP_FROM_EXPERTS ? 3 : index > 0 && op[-1].kind == OP_TO_EXPERTS;
    if (index < start || !starts_experts(plan, index - start) || !is_on_roster(plan, op, op->in[1]))
        return FAIL(err, INGOT_UNSUPPORTED, "experts on Tensix must be SwiGLU networks that follow their route");
    if (start == 1 && op->weight->type != op[-1].weight->type)
        return FAIL(err, INGOT_UNSUPPORTED, "experts on Tensix need %s and %s in one type, not %s and %s",
                    op[-1].weight->name, op->weight->name, weight_traits[op[-1].weight->type].name,
                    weight_traits[op->weight->type].name);
    TRY(check_most(name, "experts", op->routing->experts, MAX_EXPERTS, err));
    TRY(check_most(name, "experts for each token", op->routing->used, MAX_EXPERTS_USED, err));
    return check_multiple(name, "a width", op->weight->rows / op->routing->experts, TILE_SIDE, err);
}

/* Whether only experts read what a route has written. */
static bool stays_on_roster(const struct plan *plan, uint32_t index)
{
    int route = plan->ops[index].out;
    for (const struct op *op = plan->ops + index + 1; op < plan->ops + plan->n_ops; op++) {
        for (uint32_t i = 0; i < op_inputs(op->kind); i++)
            if (op->in[i] == route && !(i == 1 && op->routing))
                return false;
        if (op->out == route)
            return true;
    }
    return route != plan->logits;
}

static ingot_status check_op_bounds(const struct plan *plan, uint32_t index, ingot_error *err)
{
    const struct op *op = &plan->ops[index];
    switch (op->kind) {
    case OP_RMS_NORM:
        if (op->weight->columns == plan->buffers[op->out].width)
            return INGOT_OK;
        return check_multiple("a norm of each head", "a head size", op->weight->columns, TILE_SIDE, err);
    case OP_ROPE:
        return check_rope(op->rope, err);
    case OP_ATTENTION:
        return check_attention(plan, op, err);
    case OP_CONVOLUTION:
        return check_most("a convolution", "taps", op->weight->rows, MAX_TAPS, err);
    case OP_DELTA_RULE:
        return check_delta_rule(op->delta_rule, err);
    case OP_ROUTE:
        if (!stays_on_roster(plan, index))
            return FAIL(err, INGOT_UNSUPPORTED, "on Tensix, only experts can read a route");
        return INGOT_OK;
    case OP_TO_EXPERTS:
    case OP_FROM_EXPERTS:
        return check_experts(plan, index, err);
    default:
        return INGOT_OK;
    }
}

ingot_status check_bounds(const struct plan *plan, ingot_error *err)
{
    for (uint32_t i = 0; i < plan->n_caches; i++) {
        uint32_t size = plan->caches[i].head_size;
        if (size % TILE_SIDE != 0 || size > MAX_HEAD_TILES * TILE_SIDE)
            return FAIL(err, INGOT_UNSUPPORTED,
                        "attention on Tensix needs a head size that is a multiple of %d, up to %d, not %u", TILE_SIDE,
                        MAX_HEAD_TILES * TILE_SIDE, size);
    }
    for (uint32_t i = 0; i < plan->n_ops; i++)
        TRY(check_op_bounds(plan, i, err));
    if (plan->n_ops >= UINT16_MAX / MAX_TASKS_PER_OP - 1)
        return FAIL(err, INGOT_UNSUPPORTED, "a plan of %u ops has more phases than Tensix counts", plan->n_ops);
    return INGOT_OK;
}
