#include "model/source.h"

#include "base/error.h"
#include "format/safetensors.h"

static ingot_status read_architecture(struct source *source, const struct settings *settings, const char *key,
                                      ingot_error *err)
{
    TRY(settings_text(settings, key, &source->architecture, err));
    if (!source->architecture)
        return FAIL(err, INGOT_BAD_FILE, "%s does not name its architecture in %s", settings->path, key);
    return INGOT_OK;
}

static ingot_status open_gguf(struct source *source, ingot_error *err)
{
    TRY(gguf_open(source->arena, source->path, &source->gguf, err));
    TRY(read_architecture(source, &source->gguf.metadata, "general.architecture", err));
    TRY(settings_create(source->arena, source->path, &source->settings, err));
    size_t prefix = strlen(source->architecture);
    const char *key;
    json_t *value;
    json_object_foreach (source->gguf.metadata.object, key, value) {
        bool is_ours = strncmp(key, source->architecture, prefix) == 0 && key[prefix] == '.';
        if (is_ours && json_object_set_nocheck(source->settings.object, key + prefix + 1, value) != 0)
            return FAIL_NO_MEMORY(err);
    }
    return INGOT_OK;
}

/* The text model within a multimodal one. Its settings are in text_config, unless it was saved without the rest. */
static ingot_status unwrap(struct source *source, ingot_error *err)
{
    static const struct {
        const char *wrapper, *text_model;
        bool ties;
    } wrappers[] = {
        {"mistral3", "mistral", true},
        {"qwen3_5", "qwen3_5_text", false},
        {"qwen3_5_moe", "qwen3_5_moe_text", false},
    };
    size_t i = 0;
    while (i < COUNT_OF(wrappers) && strcmp(wrappers[i].wrapper, source->architecture) != 0)
        i++;
    source->may_tie = i < COUNT_OF(wrappers) && wrappers[i].ties;
    TRY(settings_flag(&source->settings, "tie_word_embeddings", &source->may_tie, err));
    if (i == COUNT_OF(wrappers))
        return INGOT_OK;

    source->architecture = wrappers[i].text_model;
    struct settings text = settings_within(&source->settings, "text_config");
    if (!text.object)
        return INGOT_OK;
    source->settings = text;
    source->may_tie |= json_is_true(settings_get(&text, "tie_word_embeddings"));
    return settings_text(&text, "model_type", &source->architecture, err);
}

static ingot_status open_folder(struct source *source, ingot_error *err)
{
    TRY(settings_load(source->arena, source->path, "config.json", &source->settings, err));
    if (!source->settings.object)
        return FAIL(err, INGOT_BAD_FILE, "%s has no config.json; give a Hugging Face model's folder, or a GGUF file",
                    source->path);
    TRY(read_architecture(source, &source->settings, "model_type", err));
    const json_t *quantization = settings_get(&source->settings, "quantization_config");
    if (quantization)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: quantisation \"%s\" is not supported", source->settings.path,
                    text_at(quantization, "quant_method"));
    return unwrap(source, err);
}

ingot_status source_open(struct arena *arena, const char *path, struct source *source, ingot_error *err)
{
    *source = (struct source){.arena = arena, .path = path, .may_tie = true, .trunk_prefix = "", .head_prefix = ""};
    source->format = is_folder(path) ? SOURCE_FOLDER : SOURCE_GGUF;
    return source->format == SOURCE_FOLDER ? open_folder(source, err) : open_gguf(source, err);
}

static bool is_under(const struct tensor *tensor, const char *prefix)
{
    return span_starts_with(span_of(tensor->name), prefix);
}

void source_drop_tensors(struct source *source, const char *prefix)
{
    struct tensor_table *table = &source->table;
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (!is_under(&table->tensors[i], prefix))
            table->tensors[kept++] = table->tensors[i];
    table->count = kept;
}

/* Vision towers, and layers that predict further tokens, have no part in the next token of a text. */
static void find_text_model(struct source *source)
{
    static const char *const others[] = {
        "visual.",       "vision_tower.",       "multi_modal_projector.",       "mtp.",
        "model.visual.", "model.vision_tower.", "model.multi_modal_projector.", "model.mtp.",
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        source_drop_tensors(source, others[i]);

    source->trunk_prefix = "model.";
    for (size_t i = 0; i < source->table.count; i++) {
        if (is_under(&source->table.tensors[i], "model.language_model."))
            source->trunk_prefix = "model.language_model.";
        if (is_under(&source->table.tensors[i], "language_model.model.")) {
            source->trunk_prefix = "language_model.model.";
            source->head_prefix = "language_model.";
        }
    }
}

ingot_status source_read_tensors(struct source *source, ingot_error *err)
{
    if (source->format == SOURCE_GGUF)
        return gguf_tensors(source->arena, &source->gguf, &source->table, err);
    TRY(safetensors_tensors(source->arena, source->path, &source->table, err));
    find_text_model(source);
    return INGOT_OK;
}
