#include "model/rope.h"

#include <math.h>

#include "base/error.h"

static const double DEFAULT_BASE = 10000;

static void fill_frequencies(float *frequencies, uint32_t pairs, double base)
{
    for (uint32_t i = 0; i < pairs; i++)
        frequencies[i] = (float)pow(base, -(double)i / pairs);
}

static ingot_status refuse_type(const struct settings *settings, const char *type, ingot_error *err)
{
    return FAIL(err, INGOT_UNSUPPORTED, "%s: RoPE type \"%s\" is not supported", settings->path, type);
}

static ingot_status refuse_partial(const struct settings *settings, const char *key, double whole, ingot_error *err)
{
    double part = whole;
    TRY(settings_positive(settings, key, &part, err));
    if (part != whole)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: RoPE over part of a head (%s %g) is not supported", settings->path,
                    key, part);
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

static ingot_status read_gguf(struct source *source, float *frequencies, uint32_t pairs, ingot_error *err)
{
    const struct settings *settings = &source->settings;
    const json_t *factor = settings_get(settings, "rope.scaling.factor");
    double stretch = json_number_value(factor ? factor : settings_get(settings, "rope.scale_linear"));
    const char *type = stretch == 0 || stretch == 1 ? "none" : "linear";
    TRY(settings_text(settings, "rope.scaling.type", &type, err));
    if (strcmp(type, "none") != 0)
        return refuse_type(settings, type, err);
    TRY(refuse_partial(settings, "rope.dimension_count", 2 * pairs, err));
    double base = DEFAULT_BASE;
    TRY(settings_positive(settings, "rope.freq_base", &base, err));
    fill_frequencies(frequencies, pairs, base);
    return divide_by_tensor(source, frequencies, pairs, err);
}

/* Pairs that turned less than `low` times over the original context slow down by `factor`, those that turned more
 * than `high` times stay as they are, and the rest are blended. */
static ingot_status scale_as_llama_3(const struct settings *scaling, float *frequencies, uint32_t pairs,
                                     ingot_error *err)
{
    double factor = 0, low = 0, high = 0, context = 0;
    TRY(settings_positive(scaling, "factor", &factor, err));
    TRY(settings_positive(scaling, "low_freq_factor", &low, err));
    TRY(settings_positive(scaling, "high_freq_factor", &high, err));
    TRY(settings_positive(scaling, "original_max_position_embeddings", &context, err));
    if (factor == 0 || low == 0 || high < low || context == 0)
        return FAIL(
            err, INGOT_BAD_FILE,
            "%s: llama3 RoPE needs factor, low_freq_factor <= high_freq_factor and original_max_position_embeddings",
            scaling->path);
    for (uint32_t i = 0; i < pairs; i++) {
        double turns = context * frequencies[i] / (2 * M_PI);
        double kept = turns <= low ? 0 : turns >= high ? 1 : (turns - low) / (high - low);
        frequencies[i] = (float)(frequencies[i] * (kept + (1 - kept) / factor));
    }
    return INGOT_OK;
}

/* Old checkpoints hold a copy of the frequencies in each layer, which transformers also computes afresh. */
static void drop_saved_frequencies(struct tensor_table *table)
{
    for (size_t i = table->count; i-- > 0;)
        if (strstr(table->tensors[i].name, ".rotary_emb.inv_freq"))
            tensor_table_remove(table, &table->tensors[i]);
}

/* transformers 4 writes rope_theta beside rope_scaling; transformers 5 puts both into rope_parameters. */
static ingot_status read_folder(struct source *source, float *frequencies, uint32_t pairs, ingot_error *err)
{
    const struct settings *settings = &source->settings;
    struct settings scaling =
        settings_within(settings, settings_get(settings, "rope_scaling") ? "rope_scaling" : "rope_parameters");
    if (scaling.object && !json_is_object(scaling.object))
        return FAIL(err, INGOT_BAD_FILE, "%s: rope_scaling or rope_parameters must be an object", settings->path);
    const struct settings *const levels[] = {settings, &scaling};
    double base = DEFAULT_BASE;
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        TRY(settings_positive(levels[i], "rope_theta", &base, err));
        TRY(refuse_partial(levels[i], "partial_rotary_factor", 1, err));
    }
    fill_frequencies(frequencies, pairs, base);
    drop_saved_frequencies(&source->table);

    const char *type = "default";
    TRY(settings_text(&scaling, "type", &type, err));
    TRY(settings_text(&scaling, "rope_type", &type, err));
    if (strcmp(type, "llama3") == 0)
        return scale_as_llama_3(&scaling, frequencies, pairs, err);
    return strcmp(type, "default") == 0 ? INGOT_OK : refuse_type(settings, type, err);
}

ingot_status rope_read(struct source *source, enum rope_pairing pairing, uint32_t head_size, const struct rope **rope,
                       ingot_error *err)
{
    uint32_t pairs = head_size / 2;
    struct rope *made = arena_alloc(source->arena, 1, sizeof *made);
    float *frequencies = arena_alloc(source->arena, pairs, sizeof *frequencies);
    if (!made || !frequencies)
        return FAIL_NO_MEMORY(err);
    TRY((source->format == SOURCE_GGUF ? read_gguf : read_folder)(source, frequencies, pairs, err));
    for (uint32_t i = 0; i < pairs; i++)
        if (!isfinite(frequencies[i]) || frequencies[i] < 0)
            return FAIL(err, INGOT_BAD_FILE, "%s: RoPE frequency %u comes out as %g", source->path, i, frequencies[i]);
    *made = (struct rope){pairing, head_size, frequencies, head_size, 1};
    *rope = made;
    return INGOT_OK;
}
