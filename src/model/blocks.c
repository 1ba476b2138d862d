/* Back ends fuse neighbouring ops, so the order matters to speed: matmuls of one input stay together, and whatever
 * does not need the route comes before the routed experts. */
#include "model/blocks.h"

#include <math.h>

static int multiply(struct builder *builder, const char *name, int in, const struct tensor *matrix)
{
    int out = buffer_named(builder, name, matrix ? matrix->rows : 0);
    emit(builder, (struct op){OP_MATMUL, out, {in}, .weight = matrix});
    return out;
}

static int project(struct builder *builder, const char *name, uint32_t width, int in, enum role matrix)
{
    return multiply(builder, name, in, weight_of(builder, matrix, width, width_of(builder, in)));
}

static void add_bias(struct builder *builder, int to, enum role bias)
{
    emit(builder, (struct op){OP_BIAS, to, {to}, .weight = weight_of(builder, bias, 1, width_of(builder, to))});
}

static void add_any_bias(struct builder *builder, int to, enum role bias)
{
    if (has_weight(builder, bias))
        add_bias(builder, to, bias);
}

static void normalise_runs(struct builder *builder, int out, int in, enum role role, uint32_t run)
{
    const struct tensor *gains = gains_of(builder, role, run);
    emit(builder, (struct op){OP_RMS_NORM, out, {in}, .weight = gains, .epsilon = builder->config->epsilon});
}

/* An element-wise op that leaves its result in `a`. */
static void combine(struct builder *builder, enum op_kind kind, int a, int b)
{
    emit(builder, (struct op){.kind = kind, .out = a, .in = {a, b}});
}

static int project_to_update(struct builder *builder, int in, enum role matrix)
{
    return project(builder, "update", builder->config->hidden, in, matrix);
}

int embed(struct builder *builder)
{
    const struct config *config = builder->config;
    const struct tensor *table = weight_of(builder, ROLE_EMBEDDING, config->vocabulary, config->hidden);
    int residual = buffer_named(builder, "residual", config->hidden);
    emit(builder, (struct op){OP_EMBED, residual, .weight = table});
    return residual;
}

int normalise(struct builder *builder, int residual, enum role gains)
{
    int normed = buffer_named(builder, "normed", builder->config->hidden);
    normalise_runs(builder, normed, residual, gains, builder->config->hidden);
    return normed;
}

void unembed(struct builder *builder, int normed)
{
    bool is_tied = builder->source->may_tie && !has_weight(builder, ROLE_OUTPUT);
    builder->plan->logits =
        project(builder, "logits", builder->config->vocabulary, normed, is_tied ? ROLE_EMBEDDING : ROLE_OUTPUT);
}

void add_attention(struct builder *builder, int residual, int normed, struct attention_kind kind)
{
    const struct config *config = builder->config;
    uint32_t size = config->head_size, width = config->heads * size, kv_width = config->kv_heads * size;
    const struct tensor *matrix = weight_of(builder, ROLE_QUERY, kind.is_gated ? 2 * width : width, config->hidden);

    int queries = multiply(builder, "queries", normed, kind.is_gated ? half_of(builder, matrix, size, 0) : matrix);
    int keys = project(builder, "keys", kv_width, normed, ROLE_KEY);
    int values = project(builder, "values", kv_width, normed, ROLE_VALUE);
    int gate = kind.is_gated ? multiply(builder, "output_gate", normed, half_of(builder, matrix, size, 1)) : NO_BUFFER;
    if (!kind.is_gated)
        add_any_bias(builder, queries, ROLE_QUERY_BIAS);
    add_any_bias(builder, keys, ROLE_KEY_BIAS);
    add_any_bias(builder, values, ROLE_VALUE_BIAS);
    if (kind.normalises_heads) {
        normalise_runs(builder, queries, queries, ROLE_QUERY_NORM, size);
        normalise_runs(builder, keys, keys, ROLE_KEY_NORM, size);
    }
    emit(builder, (struct op){OP_ROPE, queries, {queries}, .rope = config->rope});
    emit(builder, (struct op){OP_ROPE, keys, {keys}, .rope = config->rope});

    uint32_t cache = new_cache(builder, config->kv_heads, size);
    int attended = buffer_named(builder, "attended", width);
    emit(builder, (struct op){OP_CACHE_APPEND, NO_BUFFER, {keys, values}, .cache = cache});
    emit(builder, (struct op){OP_ATTENTION, attended, {queries}, .cache = cache, .scale = 1 / sqrtf((float)size)});
    if (kind.is_gated)
        combine(builder, OP_GATE, attended, gate);

    int update = project_to_update(builder, attended, ROLE_ATTENTION_OUTPUT);
    add_any_bias(builder, update, ROLE_ATTENTION_OUTPUT_BIAS);
    combine(builder, OP_ADD, residual, update);
}

void add_delta_net(struct builder *builder, int residual, int normed)
{
    const struct config *config = builder->config;
    const struct delta_rule *rule = config->delta_rule;
    uint32_t width = rule->value_heads * rule->value_size, channels = 2 * rule->key_heads * rule->key_size + width;

    int mixed = project(builder, "mixed", channels, normed, ROLE_DELTA_INPUT);
    int gate = project(builder, "delta_gate", width, normed, ROLE_DELTA_GATE);
    int interval = project(builder, "interval", rule->value_heads, normed, ROLE_INTERVAL);
    int strength = project(builder, "strength", rule->value_heads, normed, ROLE_STRENGTH);
    add_bias(builder, interval, ROLE_INTERVAL_BIAS);

    int convolved = buffer_named(builder, "convolved", channels), recalled = buffer_named(builder, "recalled", width);
    emit(builder, (struct op){OP_CONVOLUTION, convolved, {mixed}, .weight = taps_of(builder, config->taps, channels)});
    const struct tensor *rates = decay_rates_of(builder, rule->value_heads);
    emit(builder, (struct op){OP_DELTA_RULE, recalled, .in = {convolved, interval, strength}, .weight = rates,
                              .delta_rule = rule, .epsilon = 1e-6F});
    normalise_runs(builder, recalled, recalled, ROLE_DELTA_NORM, rule->value_size);
    combine(builder, OP_SWIGLU, gate, recalled);

    combine(builder, OP_ADD, residual, project_to_update(builder, gate, ROLE_DELTA_OUTPUT));
}

void add_feed_forward(struct builder *builder, int residual, int normed)
{
    int gate = project(builder, "gate", builder->config->feed_forward, normed, ROLE_GATE);
    int up = project(builder, "up", builder->config->feed_forward, normed, ROLE_UP);
    add_any_bias(builder, gate, ROLE_GATE_BIAS);
    add_any_bias(builder, up, ROLE_UP_BIAS);
    combine(builder, OP_SWIGLU, gate, up);

    int update = project_to_update(builder, gate, ROLE_DOWN);
    add_any_bias(builder, update, ROLE_DOWN_BIAS);
    combine(builder, OP_ADD, residual, update);
}

static int route_by(struct builder *builder, int scores)
{
    const struct routing *routing = builder->config->routing;
    int route = buffer_named(builder, "route", 2 * routing->used);
    emit(builder, (struct op){OP_ROUTE, route, {scores}, .routing = routing});
    return route;
}

/* Returns the route, which is found midway, so that a device can fetch the chosen experts during the rest. */
static int add_shared_expert(struct builder *builder, int residual, int normed, int scores)
{
    int share = project(builder, "share", 1, normed, ROLE_SHARE);
    int gate = project(builder, "shared_gate", builder->config->shared_expert_width, normed, ROLE_SHARED_GATE);
    int up = project(builder, "shared_up", builder->config->shared_expert_width, normed, ROLE_SHARED_UP);
    combine(builder, OP_SWIGLU, gate, up);
    int route = route_by(builder, scores);

    int update = project_to_update(builder, gate, ROLE_SHARED_DOWN);
    combine(builder, OP_GATE, update, share);
    combine(builder, OP_ADD, residual, update);
    return route;
}

static int through_experts(struct builder *builder, const char *name, int in, int route, enum role role)
{
    const struct config *config = builder->config;
    bool is_down = role == ROLE_EXPERTS_DOWN;
    int out = buffer_named(builder, name, is_down ? config->hidden : config->routing->used * config->expert_width);
    emit(builder, (struct op){is_down ? OP_FROM_EXPERTS : OP_TO_EXPERTS, out, .in = {in, route},
                              .weight = experts_of(builder, role), .routing = config->routing});
    return out;
}

void add_experts(struct builder *builder, int residual, int normed)
{
    const struct config *config = builder->config;
    int scores = project(builder, "scores", config->routing->experts, normed, ROLE_ROUTER);
    int route =
        config->shared_expert_width ? add_shared_expert(builder, residual, normed, scores) : route_by(builder, scores);

    int gate = through_experts(builder, "experts_gate", normed, route, ROLE_EXPERTS_GATE);
    int up = through_experts(builder, "experts_up", normed, route, ROLE_EXPERTS_UP);
    combine(builder, OP_SWIGLU, gate, up);
    combine(builder, OP_ADD, residual, through_experts(builder, "update", gate, route, ROLE_EXPERTS_DOWN));
}
