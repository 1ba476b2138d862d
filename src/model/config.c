#include "model/config.h"

#include "base/error.h"
#include "model/rope.h"

enum { MAX_LAYERS = 1024, MAX_WIDTH = 1 << 20, MAX_HEAD_SIZE = 1024, MAX_VOCABULARY = 1 << 22, MAX_CONTEXT = 1 << 30 };

static ingot_status read_sizes(const struct source *source, struct config *config, ingot_error *err)
{
    const struct settings *settings = &source->settings;
    const struct {
        uint32_t *value;
        const char *keys[SOURCE_FORMAT_COUNT];
        uint32_t limit;
        bool is_required;
    } sizes[] = {
        {&config->layers, {"block_count", "num_hidden_layers"}, MAX_LAYERS, true},
        {&config->hidden, {"embedding_length", "hidden_size"}, MAX_WIDTH, true},
        {&config->feed_forward, {"feed_forward_length", "intermediate_size"}, MAX_WIDTH, true},
        {&config->heads, {"attention.head_count", "num_attention_heads"}, MAX_WIDTH / MAX_HEAD_SIZE, true},
        {&config->kv_heads, {"attention.head_count_kv", "num_key_value_heads"}, MAX_WIDTH / MAX_HEAD_SIZE, false},
        {&config->head_size, {"attention.key_length", "head_dim"}, MAX_HEAD_SIZE, false},
        {&config->vocabulary, {"vocab_size", "vocab_size"}, MAX_VOCABULARY, true},
        {&config->context, {"context_length", "max_position_embeddings"}, MAX_CONTEXT, true},
    };
    const struct tensor *gguf_embedding = tensor_table_find(&source->table, "token_embd.weight");
    if (gguf_embedding) /* GGUF need not state the size */
        config->vocabulary = MIN(gguf_embedding->rows, MAX_VOCABULARY);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *key = sizes[i].keys[source->format];
        TRY(settings_whole(settings, key, 1, sizes[i].limit, sizes[i].value, err));
        if (sizes[i].is_required && *sizes[i].value == 0)
            return FAIL(err, INGOT_BAD_FILE, "%s does not state %s", settings->path, key);
    }
    return INGOT_OK;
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

/* Settings that would change the arithmetic in ways that no plan has. */
static ingot_status refuse_variants(const struct settings *settings, uint32_t head_size, ingot_error *err)
{
    static const char *const biases[] = {"attention_bias", "mlp_bias"};
    for (size_t i = 0; i < COUNT_OF(biases); i++)
        if (json_is_true(settings_get(settings, biases[i])))
            return FAIL(err, INGOT_UNSUPPORTED, "%s: %s is not supported", settings->path, biases[i]);

    const char *activation = "silu";
    uint32_t experts = 0, value_size = head_size;
    TRY(settings_text(settings, "hidden_act", &activation, err));
    TRY(settings_whole(settings, "expert_count", 0, UINT32_MAX, &experts, err));
    TRY(settings_whole(settings, "attention.value_length", 1, UINT32_MAX, &value_size, err));
    if (strcmp(activation, "silu") != 0 && strcmp(activation, "swish") != 0)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: activation \"%s\" is not supported", settings->path, activation);
    if (experts > 0)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: a mixture of %u experts is not supported", settings->path, experts);
    if (value_size != head_size)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: values of size %u with keys of size %u are not supported",
                    settings->path, value_size, head_size);
    return INGOT_OK;
}

ingot_status config_read(struct source *source, enum rope_pairing gguf_pairing, struct config *config, ingot_error *err)
{
    const struct settings *settings = &source->settings;
    bool is_gguf = source->format == SOURCE_GGUF;
    *config = (struct config){.may_tie = is_gguf};
    TRY(read_sizes(source, config, err));
    TRY(settle_heads(settings->path, config, err));
    TRY(refuse_variants(settings, config->head_size, err));
    TRY(settings_flag(settings, "tie_word_embeddings", &config->may_tie, err));

    const char *epsilon_key = is_gguf ? "attention.layer_norm_rms_epsilon" : "rms_norm_eps";
    double epsilon = is_gguf ? 0 : 1e-6; /* transformers has a default; GGUF has none */
    TRY(settings_positive(settings, epsilon_key, &epsilon, err));
    if (epsilon == 0)
        return FAIL(err, INGOT_BAD_FILE, "%s does not state %s", settings->path, epsilon_key);
    config->epsilon = (float)epsilon;
    return rope_read(source, is_gguf ? gguf_pairing : ROPE_HALVES, config->head_size, &config->rope, err);
}
