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

static ingot_status open_folder(struct source *source, ingot_error *err)
{
    TRY(settings_load(source->arena, source->path, "config.json", &source->settings, err));
    if (!source->settings.object)
        return FAIL(err, INGOT_BAD_FILE, "%s has no config.json; give a Hugging Face model's folder, or a GGUF file",
                    source->path);
    return read_architecture(source, &source->settings, "model_type", err);
}

ingot_status source_open(struct arena *arena, const char *path, struct source *source, ingot_error *err)
{
    *source = (struct source){.arena = arena, .path = path, .format = is_folder(path) ? SOURCE_FOLDER : SOURCE_GGUF};
    return source->format == SOURCE_FOLDER ? open_folder(source, err) : open_gguf(source, err);
}

ingot_status source_read_tensors(struct source *source, ingot_error *err)
{
    if (source->format == SOURCE_GGUF)
        return gguf_tensors(source->arena, &source->gguf, &source->table, err);
    const json_t *quantization = settings_get(&source->settings, "quantization_config");
    if (quantization)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: quantisation \"%s\" is not supported", source->settings.path,
                    text_at(quantization, "quant_method"));
    return safetensors_tensors(source->arena, source->path, &source->table, err);
}
