#include "model/config.h"

#include <stdio.h>

#include "base/error.h"
#include "model/rope.h"

/* Low enough that no product of sizes in a plan passes 32 bits. */
enum { MAX_LAYERS = 1024, MAX_HEADS = 1024, MAX_HEAD_SIZE = 1024, MAX_EXPERTS = 1024, MAX_WIDTH = 1 << 20 };
enum { MAX_VOCABULARY = 1 << 22 };

struct size {
    uint32_t *value;
    const char *keys[SOURCE_FORMAT_COUNT];
    uint32_t limit;
    bool is_optional;
};

static ingot_status read_sizes(const struct source *source, const struct size *sizes, size_t count, ingot_error *err)
{
    for (const struct size *size = sizes; size < sizes + count; size++) {
        const char *key = size->keys[source->format];
        TRY(settings_whole(&source->settings, key, 1, size->limit, size->value, err));
        if (*size->value == 0 && !size->is_optional)
            return FAIL(err, INGOT_BAD_FILE, "%s does not state %s", source->settings.path, key);
    }
    return INGOT_OK;
}

static ingot_status read_trunk(const struct source *source, bool has_experts, struct config *config, ingot_error *err)
{
    const struct size sizes[] = {
        {&config->layers, {"block_count", "num_hidden_layers"}, MAX_LAYERS, false},
        {&config->hidden, {"embedding_length", "hidden_size"}, MAX_WIDTH, false},
        {&config->feed_forward, {"feed_forward_length", "intermediate_size"}, MAX_WIDTH, has_experts},
        {&config->heads, {"attention.head_count", "num_attention_heads"}, MAX_HEADS, false},
        {&config->kv_heads, {"attention.head_count_kv", "num_key_value_heads"}, MAX_HEADS, true},
        {&config->head_size, {"attention.key_length", "head_dim"}, MAX_HEAD_SIZE, true},
        {&config->vocabulary, {"vocab_size", "vocab_size"}, MAX_VOCABULARY, false},
        {&config->context, {"context_length", "max_position_embeddings"}, MAX_POSITIONS, false},
    };
    const struct tensor *gguf_embedding = tensor_table_find(&source->table, "token_embd.weight");
    if (gguf_embedding) /* GGUF need not state the size */
        config->vocabulary = MIN(gguf_embedding->rows, MAX_VOCABULARY);
    return read_sizes(source, sizes, COUNT_OF(sizes), err);
}

static ingot_status settle_heads(const char *path, struct config *config, ingot_error *err)
{
    if (config->kv_heads == 0)
        config->kv_heads = config->heads;
    if (config->kv_heads == 0 || config->heads % config->kv_heads != 0)
        return FAIL(err, INGOT_BAD_FILE, "%s: %u heads cannot share %u KV heads evenly", path, config->heads,
                    config->kv_heads);
    if (config->head_size == 0)
        config->head_size = config->hidden / config->heads;
    if (config->head_size == 0 || config->head_size % 2 != 0 || config->head_size > MAX_HEAD_SIZE)
        return FAIL(err, INGOT_BAD_FILE, "%s: the head size is %u, and must be even and from 2 to %d", path,
                    config->head_size, MAX_HEAD_SIZE);
    return INGOT_OK;
}

static ingot_status read_delta_net(const struct source *source, struct config *config, ingot_error *err)
{
    struct delta_rule *rule = arena_alloc(source->arena, 1, sizeof *rule);
    if (!rule)
        return FAIL_NO_MEMORY(err);
    bool is_gguf = source->format == SOURCE_GGUF;
    const struct size sizes[] = {
        {&config->taps, {"ssm.conv_kernel", "linear_conv_kernel_dim"}, MAX_TAPS, false},
        {&rule->key_heads, {"ssm.group_count", "linear_num_key_heads"}, MAX_HEADS, false},
        {&rule->value_heads, {"ssm.time_step_rank", "linear_num_value_heads"}, MAX_HEADS, false},
        {&rule->key_size, {"ssm.state_size", "linear_key_head_dim"}, MAX_HEAD_SIZE, false},
        {&rule->value_size, {"ssm.inner_size", "linear_value_head_dim"}, is_gguf ? MAX_WIDTH : MAX_HEAD_SIZE, false},
    };
    TRY(read_sizes(source, sizes, COUNT_OF(sizes), err));
    const char *path = source->settings.path;
    if (config->taps < 2)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: a convolution over one position is not supported", path);
    if (rule->value_heads % rule->key_heads != 0)
        return FAIL(err, INGOT_BAD_FILE, "%s: %u value heads cannot share %u key heads evenly", path, rule->value_heads,
                    rule->key_heads);
    if (is_gguf && (rule->value_size % rule->value_heads != 0 || rule->value_size / rule->value_heads > MAX_HEAD_SIZE))
        return FAIL(err, INGOT_BAD_FILE, "%s: ssm.inner_size %u is not %u heads of at most %d values", path,
                    rule->value_size, rule->value_heads, MAX_HEAD_SIZE);
    if (is_gguf) /* it states the size of all heads together */
        rule->value_size /= rule->value_heads;
    rule->is_tiled = is_gguf;
    config->delta_rule = rule;
    config->gains_are_less_one = !is_gguf;
    return INGOT_OK;
}

static ingot_status read_experts(const struct source *source, bool is_hybrid, struct config *config, ingot_error *err)
{
    struct routing *routing = arena_alloc(source->arena, 1, sizeof *routing);
    if (!routing)
        return FAIL_NO_MEMORY(err);
    const struct size sizes[] = {
        {&routing->experts, {"expert_count", "num_local_experts"}, MAX_EXPERTS, true},
        {&routing->experts, {"expert_count", "num_experts"}, MAX_EXPERTS, false},
        {&routing->used, {"expert_used_count", "num_experts_per_tok"}, MAX_EXPERTS, false},
        {&config->expert_width, {"expert_feed_forward_length", "moe_intermediate_size"}, MAX_WIDTH, false},
    };
    const struct size shared = {&config->shared_expert_width,
                                {"expert_shared_feed_forward_length", "shared_expert_intermediate_size"},
                                MAX_WIDTH,
                                false};
    TRY(read_sizes(source, sizes, COUNT_OF(sizes), err));
    if (routing->used > routing->experts)
        return FAIL(err, INGOT_BAD_FILE, "%s: a token cannot use %u of %u experts", source->settings.path,
                    routing->used, routing->experts);
    config->routing = routing;
    bool is_gguf = source->format == SOURCE_GGUF;
    routing->renormalises = is_hybrid || is_gguf;
    if (is_hybrid)
        return read_sizes(source, &shared, 1, err);
    return settings_flag(&source->settings, is_gguf ? "expert_weights_norm" : "norm_topk_prob", &routing->renormalises,
                         err);
}

static ingot_status refuse_activations(const struct settings *settings, ingot_error *err)
{
    static const char *const keys[] = {"hidden_act", "output_gate_type"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *activation = "silu";
        TRY(settings_text(settings, keys[i], &activation, err));
        if (strcmp(activation, "silu") != 0 && strcmp(activation, "swish") != 0)
            return FAIL(err, INGOT_UNSUPPORTED, "%s: activation \"%s\" is not supported", settings->path, activation);
    }
    return INGOT_OK;
}

/* Which of the known kinds a layer is shows in its tensors. */
static ingot_status refuse_layer_types(const struct settings *settings, ingot_error *err)
{
    const json_t *types = settings_get(settings, "layer_types");
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *type = span_of_json(json_array_get(types, i)).bytes;
        if (strcmp(type, "full_attention") != 0 && strcmp(type, "sliding_attention") != 0 &&
            strcmp(type, "linear_attention") != 0)
            return FAIL(err, INGOT_UNSUPPORTED, "%s: layer type \"%s\" is not supported", settings->path, type);
    }
    return INGOT_OK;
}

/* Settings that would change the arithmetic in ways that no plan has. */
static ingot_status refuse_variants(const struct settings *settings, const struct config *config, ingot_error *err)
{
    enum { GGUF_SOFTMAX = 1 };
    uint32_t experts = 0, gating = GGUF_SOFTMAX, value_size = config->head_size;
    TRY(settings_whole(settings, "expert_count", 0, UINT32_MAX, &experts, err));
    TRY(settings_whole(settings, "expert_gating_func", 0, UINT32_MAX, &gating, err));
    TRY(settings_whole(settings, "attention.value_length", 1, UINT32_MAX, &value_size, err));
    if (experts > 0 && !config->routing)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: a mixture of %u experts is not supported in this architecture",
                    settings->path, experts);
    if (gating > GGUF_SOFTMAX)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: expert_gating_func %u is not supported", settings->path, gating);
    if (value_size != config->head_size)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: values of size %u with keys of size %u are not supported",
                    settings->path, value_size, config->head_size);
    if (json_is_false(settings_get(settings, "is_causal")) || json_is_false(settings_get(settings, "attention.causal")))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: attention that is not causal is not supported", settings->path);
    TRY(refuse_activations(settings, err));
    return refuse_layer_types(settings, err);
}

static ingot_status read_epsilon(const struct source *source, struct config *config, ingot_error *err)
{
    bool is_gguf = source->format == SOURCE_GGUF;
    const char *key = is_gguf ? "attention.layer_norm_rms_epsilon" : "rms_norm_eps";
    double epsilon = is_gguf ? 0 : 1e-6; /* transformers has a default; GGUF has none */
    TRY(settings_positive(&source->settings, key, &epsilon, err));
    config->epsilon = (float)epsilon;
    return epsilon > 0 ? INGOT_OK : FAIL(err, INGOT_BAD_FILE, "%s does not state %s", source->settings.path, key);
}

/* Up to its length, a sliding window holds every position. */
static ingot_status read_window(const struct source *source, bool slides, struct config *config, ingot_error *err)
{
    const struct settings *settings = &source->settings;
    bool is_gguf = source->format == SOURCE_GGUF;
    const char *key = is_gguf ? "attention.sliding_window" : "sliding_window";
    uint32_t window = is_gguf || json_object_get(settings->object, key) ? 0 : 4096; /* absent is not null */
    bool is_used = is_gguf || slides;
    if (!is_used)
        TRY(settings_flag(settings, "use_sliding_window", &is_used, err));
    if (!is_used)
        return INGOT_OK;
    TRY(settings_whole(settings, key, 0, MAX_POSITIONS, &window, err));
    if (window > 0 && window < config->bound.positions)
        config->bound = (struct context_bound){window, "sliding window"};
    return INGOT_OK;
}

/* GGUF counts the layers that predict further tokens as blocks, after the model's own. */
static ingot_status drop_prediction_layers(struct source *source, struct config *config, ingot_error *err)
{
    uint32_t extra = 0;
    TRY(settings_whole(&source->settings, "nextn_predict_layers", 0, config->layers - 1, &extra, err));
    for (; extra > 0; extra--) {
        char prefix[32];
        snprintf(prefix, sizeof prefix, "blk.%u.", --config->layers);
        source_drop_tensors(source, prefix);
    }
    return INGOT_OK;
}

ingot_status config_read(struct source *source, struct conventions conventions, struct config *config, ingot_error *err)
{
    const struct settings *settings = &source->settings;
    *config = (struct config){.bound = {.positions = UINT32_MAX}};
    TRY(read_trunk(source, conventions.has_experts, config, err));
    TRY(settle_heads(settings->path, config, err));
    if (conventions.is_hybrid)
        TRY(read_delta_net(source, config, err));
    if (conventions.has_experts)
        TRY(read_experts(source, conventions.is_hybrid, config, err));
    TRY(refuse_variants(settings, config, err));
    TRY(read_epsilon(source, config, err));
    TRY(drop_prediction_layers(source, config, err));
    TRY(rope_read(source, conventions, config, err));
    TRY(read_window(source, conventions.slides, config, err));
    config->context = MIN(config->context, config->bound.positions);
    return INGOT_OK;
}
