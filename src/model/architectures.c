#include "model/architectures.h"

#include "base/error.h"

static const struct architecture architectures[] = {
    {"llama", "llama", write_llama, {.gguf_pairing = ROPE_ADJACENT}},
    {"mistral", NULL, write_llama, {.slides = true}},
    {"ministral", NULL, write_llama, {.slides = true}},
    {"ministral3", "mistral3", write_llama, {.gguf_pairing = ROPE_ADJACENT}},
    {"qwen2", "qwen2", write_llama, {0}},
    {"qwen3", "qwen3", write_qwen3, {0}},
    {"qwen3_moe", "qwen3moe", write_qwen3, {.has_experts = true}},
    {"qwen3_5_text", "qwen35", write_qwen3_5, {.is_hybrid = true}},
    {"qwen3_5_moe_text", "qwen35moe", write_qwen3_5, {.is_hybrid = true, .has_experts = true}},
};

ingot_status architecture_of(const struct source *source, const struct architecture **architecture, ingot_error *err)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        *architecture = &architectures[i];
        const char *name = source->format == SOURCE_GGUF ? architectures[i].gguf_name : architectures[i].name;
        if (name && strcmp(name, source->architecture) == 0)
            return INGOT_OK;
    }
    return FAIL(err, INGOT_UNSUPPORTED, "%s: architecture \"%s\" is not supported", source->path, source->architecture);
}
