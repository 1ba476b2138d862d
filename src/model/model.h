/* A model file or folder, opened: its plan, its tokeniser and the mappings that they point into. */
#pragma once

#include "model/plan.h"
#include "text/tokenizer.h"

struct model {
    const char *architecture; /* "llama" */
    const char *format;       /* "GGUF" or "safetensors" */
    struct plan plan;
    uint32_t trained_context;
    uint32_t max_context;
    const char *context_bound;    /* what the plan lacks past that; NULL if there is no such limit */
    const struct tensor *tensors; /* each that the plan uses, once */
    size_t n_tensors;
    struct tokenizer *tokenizer;       /* NULL if the model comes without a vocabulary */
    const struct settings *generation; /* generation_config.json, or all of a GGUF's metadata */
    struct model_storage *storage;
};

/* `path` is a GGUF file or a Hugging Face folder. */
ingot_status model_open(const char *path, struct model **model, ingot_error *err);
void model_close(struct model *model);

/* For what is to last as long as the model does. */
struct arena *model_arena(struct model *model);

/* The tokeniser alone: the weights and the architecture may be absent or unknown. */
ingot_status model_open_tokenizer(const char *path, struct tokenizer **tokenizer, ingot_error *err);
