#include "model/rope.h"

#include <math.h>

#include "base/error.h"

/* RoPE as either format states it. A number that is not stated and has no default is 0. */
struct recipe {
    const char *path, *type;
    double base, turned, factor, original_context;
    double slow_turns, fast_turns; /* over the original context: pairs that turn between these are blended */
    double magnitude, mscale, mscale_all_dim;
    double query_growth; /* Ministral 3 scales its queries up by this past the original context */
    bool truncates;
};

struct number {
    const char *key;
    double *value;
};

static ingot_status read_numbers(const struct settings *settings, const struct number *numbers, size_t count,
                                 ingot_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *json = settings_get(settings, numbers[i].key);
        if (!json_is_number(json) || json_number_value(json) != 0) /* both formats write 0 for "not set" */
            TRY(settings_positive(settings, numbers[i].key, numbers[i].value, err));
    }
    return INGOT_OK;
}

static ingot_status read_gguf(const struct settings *settings, struct recipe *recipe, ingot_error *err)
{
    double extrapolation = 1, gain = 1;
    const struct number numbers[] = {
        {"rope.freq_base", &recipe->base},
        {"rope.dimension_count", &recipe->turned},
        {"rope.scale_linear", &recipe->factor},
        {"rope.scaling.factor", &recipe->factor},
        {"rope.scaling.original_context_length", &recipe->original_context},
        {"rope.scaling.yarn_beta_slow", &recipe->slow_turns},
        {"rope.scaling.yarn_beta_fast", &recipe->fast_turns},
        {"rope.scaling.yarn_attn_factor", &recipe->magnitude},
        {"rope.scaling.yarn_log_multiplier", &recipe->mscale_all_dim},
        {"rope.scaling.yarn_ext_factor", &extrapolation},
        {"rope.scaling.attn_factor", &gain},
        {"attention.temperature_scale", &recipe->query_growth},
    };
    TRY(read_numbers(settings, numbers, COUNT_OF(numbers), err));
    if (extrapolation != 1 || gain != 1)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: a rope.scaling.%s other than 1 is not supported", settings->path,
                    gain != 1 ? "attn_factor" : "yarn_ext_factor");
    recipe->mscale = 1;
    recipe->type = recipe->factor > 0 ? "linear" : "none";
    return settings_text(settings, "rope.scaling.type", &recipe->type, err);
}

/* transformers 4 writes rope_theta beside rope_scaling; transformers 5 puts both into rope_parameters. Multimodal
 * RoPE's sections are not read: on text they all turn by the same position. */
static ingot_status read_folder(const struct settings *settings, double share, struct recipe *recipe, ingot_error *err)
{
    struct settings scaling =
        settings_within(settings, settings_get(settings, "rope_scaling") ? "rope_scaling" : "rope_parameters");
    if (scaling.object && !json_is_object(scaling.object))
        return FAIL(err, INGOT_BAD_FILE, "%s: rope_scaling or rope_parameters must be an object", settings->path);
    if (settings_get(&scaling, "full_attention") || settings_get(&scaling, "sliding_attention"))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: RoPE that differs by layer type is not supported", settings->path);
    const struct number at_either_level[] = {
        {"rope_theta", &recipe->base},
        {"partial_rotary_factor", &share},
        {"original_max_position_embeddings", &recipe->original_context},
    };
    const struct number numbers[] = {
        {"factor", &recipe->factor},
        {"low_freq_factor", &recipe->slow_turns},
        {"high_freq_factor", &recipe->fast_turns},
        {"beta_slow", &recipe->slow_turns},
        {"beta_fast", &recipe->fast_turns},
        {"attention_factor", &recipe->magnitude},
        {"mscale", &recipe->mscale},
        {"mscale_all_dim", &recipe->mscale_all_dim},
        {"llama_4_scaling_beta", &recipe->query_growth},
    };
    TRY(read_numbers(settings, at_either_level, COUNT_OF(at_either_level), err));
    TRY(read_numbers(&scaling, at_either_level, COUNT_OF(at_either_level), err));
    TRY(read_numbers(&scaling, numbers, COUNT_OF(numbers), err));
    recipe->turned = floor(recipe->turned * share);
    TRY(settings_flag(&scaling, "truncate", &recipe->truncates, err));
    TRY(settings_text(&scaling, "type", &recipe->type, err));
    return settings_text(&scaling, "rope_type", &recipe->type, err);
}

/* Every scaling slows a pair down by `factor`, leaves it as it is (`kept` is 1), or blends the two. */
static void slow_down(float *frequency, double factor, double kept)
{
    *frequency = (float)(*frequency * (kept + (1 - kept) / factor));
}

static double ramp(double value, double from, double to)
{
    return value <= from ? 0 : value >= to ? 1 : (value - from) / (to - from);
}

static ingot_status scale_linearly(const struct recipe *recipe, float *frequencies, uint32_t pairs, ingot_error *err)
{
    if (recipe->factor == 0)
        return FAIL(err, INGOT_BAD_FILE, "%s: linear RoPE needs a factor", recipe->path);
    for (uint32_t i = 0; i < pairs; i++)
        slow_down(&frequencies[i], recipe->factor, 0);
    return INGOT_OK;
}

/* The blend goes by how many turns a pair makes. */
static ingot_status scale_as_llama_3(const struct recipe *recipe, float *frequencies, uint32_t pairs, ingot_error *err)
{
    if (recipe->factor == 0 || recipe->slow_turns == 0 || recipe->fast_turns < recipe->slow_turns ||
        recipe->original_context == 0)
        return FAIL(
            err, INGOT_BAD_FILE,
            "%s: llama3 RoPE needs factor, low_freq_factor <= high_freq_factor and original_max_position_embeddings",
            recipe->path);
    for (uint32_t i = 0; i < pairs; i++) {
        double turns = recipe->original_context * frequencies[i] / (2 * M_PI);
        slow_down(&frequencies[i], recipe->factor, ramp(turns, recipe->slow_turns, recipe->fast_turns));
    }
    return INGOT_OK;
}

static double pair_that_turns(const struct recipe *recipe, double turns)
{
    return recipe->turned / 2 * log(recipe->original_context / (turns * 2 * M_PI)) / log(recipe->base);
}

static double yarn_gain(double factor, double weight)
{
    return factor <= 1 ? 1 : 1 + 0.1 * weight * log(factor);
}

/* The blend goes by a pair's number. Returns the magnitude, by which attention is sharpened. */
static double scale_as_yarn(struct recipe *recipe, uint32_t context, float *frequencies, uint32_t pairs)
{
    if (recipe->original_context == 0)
        recipe->original_context = context;
    if (recipe->factor == 0)
        recipe->factor = context / recipe->original_context;
    double first = pair_that_turns(recipe, recipe->fast_turns > 0 ? recipe->fast_turns : 32);
    double last = pair_that_turns(recipe, recipe->slow_turns > 0 ? recipe->slow_turns : 1);
    first = fmax(recipe->truncates ? floor(first) : first, 0);
    last = fmin(recipe->truncates ? ceil(last) : last, recipe->turned - 1);
    for (uint32_t i = 0; i < pairs; i++)
        slow_down(&frequencies[i], recipe->factor, 1 - ramp(i, first, last));

    if (recipe->magnitude > 0)
        return recipe->magnitude;
    if (recipe->mscale > 0 && recipe->mscale_all_dim > 0)
        return yarn_gain(recipe->factor, recipe->mscale) / yarn_gain(recipe->factor, recipe->mscale_all_dim);
    return yarn_gain(recipe->factor, 1);
}

static uint32_t whole_positions(double positions)
{
    return (uint32_t)fmin(fmax(positions, 1), MAX_POSITIONS);
}

static ingot_status scale(struct recipe *recipe, struct config *config, struct rope *rope, float *frequencies,
                          ingot_error *err)
{
    uint32_t pairs = rope->turned / 2;
    if (strcmp(recipe->type, "none") == 0 || strcmp(recipe->type, "default") == 0)
        return INGOT_OK;
    if (strcmp(recipe->type, "linear") == 0)
        return scale_linearly(recipe, frequencies, pairs, err);
    if (strcmp(recipe->type, "llama3") == 0)
        return scale_as_llama_3(recipe, frequencies, pairs, err);
    if (strcmp(recipe->type, "yarn") != 0)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: RoPE type \"%s\" is not supported", recipe->path, recipe->type);
    rope->magnitude = (float)scale_as_yarn(recipe, config->context, frequencies, pairs);
    /* Qwen's users turn YaRN on and leave the stated context as it was. */
    config->context = MAX(config->context, whole_positions(recipe->factor * recipe->original_context));
    return INGOT_OK;
}

/* GGUF holds Llama 3's scaling ready-made, as a divisor for each frequency. */
static ingot_status divide_by_tensor(struct source *source, float *frequencies, uint32_t pairs, ingot_error *err)
{
    const struct tensor *tensor = tensor_table_find(&source->table, "rope_freqs.weight");
    if (!tensor)
        return INGOT_OK;
    if (tensor->rows != 1 || tensor->columns != pairs)
        return FAIL(err, INGOT_BAD_FILE, "%s: tensor %s must hold %u values", source->path, tensor->name, pairs);
    float *divisors = arena_alloc(source->arena, pairs, sizeof *divisors);
    if (!divisors)
        return FAIL_NO_MEMORY(err);
    tensor_row_to_float(tensor, 0, divisors);
    for (uint32_t i = 0; i < pairs; i++)
        frequencies[i] /= divisors[i];
    tensor_table_remove(&source->table, tensor);
    return INGOT_OK;
}

/* Old checkpoints hold a copy of the frequencies in each layer, which transformers also computes afresh. */
static void drop_saved_frequencies(struct tensor_table *table)
{
    for (size_t i = table->count; i-- > 0;)
        if (strstr(table->tensors[i].name, ".rotary_emb.inv_freq"))
            tensor_table_remove(table, &table->tensors[i]);
}

ingot_status rope_read(struct source *source, struct conventions conventions, struct config *config, ingot_error *err)
{
    const struct settings *settings = &source->settings;
    bool is_gguf = source->format == SOURCE_GGUF;
    struct recipe recipe = {settings->path, "default", .base = 10000, .turned = config->head_size, .truncates = true};
    TRY(is_gguf ? read_gguf(settings, &recipe, err)
                : read_folder(settings, conventions.is_hybrid ? 0.25 : 1, &recipe, err));
    if (recipe.turned < 2 || recipe.turned > config->head_size || fmod(recipe.turned, 2) != 0)
        return FAIL(err, INGOT_BAD_FILE, "%s: RoPE cannot turn %g of a head's %u values", settings->path, recipe.turned,
                    config->head_size);
    if (recipe.turned != config->head_size && !conventions.is_hybrid)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: RoPE over part of a head is not supported in this architecture",
                    settings->path);

    uint32_t pairs = (uint32_t)recipe.turned / 2;
    struct rope *rope = arena_alloc(source->arena, 1, sizeof *rope);
    float *frequencies = arena_alloc(source->arena, pairs, sizeof *frequencies);
    if (!rope || !frequencies)
        return FAIL_NO_MEMORY(err);
    *rope =
        (struct rope){is_gguf ? conventions.gguf_pairing : ROPE_HALVES, config->head_size, frequencies, 2 * pairs, 1};
    for (uint32_t i = 0; i < pairs; i++)
        frequencies[i] = (float)pow(recipe.base, -(double)i / pairs);
    TRY(scale(&recipe, config, rope, frequencies, err));
    TRY(divide_by_tensor(source, frequencies, pairs, err));
    drop_saved_frequencies(&source->table);
    for (uint32_t i = 0; i < pairs; i++)
        if (!isfinite(frequencies[i]) || frequencies[i] < 0)
            return FAIL(err, INGOT_BAD_FILE, "%s: RoPE frequency %u comes out as %g", source->path, i, frequencies[i]);

    if (recipe.query_growth > 0 && recipe.original_context > 0)
        config->bound = (struct context_bound){whole_positions(recipe.original_context), "scaling of queries"};
    config->rope = rope;
    return INGOT_OK;
}
