#include "model/model.h"

#include <limits.h>
#include <stdlib.h>

#include "base/error.h"
#include "model/architectures.h"
#include "text/vocabulary.h"

struct model_storage {
    struct model model;
    struct arena arena;
    struct settings generation;
};

/* Leaves `*tokenizer` NULL if there is no vocabulary. `gguf` is NULL for a folder. */
static ingot_status read_tokenizer(const char *path, const struct gguf *gguf, struct tokenizer **tokenizer,
                                   ingot_error *err)
{
    struct arena scratch = {0};
    struct vocabulary vocabulary;
    ingot_status status = gguf ? vocabulary_from_gguf(&scratch, gguf, &vocabulary, err)
                               : vocabulary_from_folder(&scratch, path, &vocabulary, err);
    if (status == INGOT_OK && vocabulary.n_tokens > 0)
        status = tokenizer_create(&vocabulary, tokenizer, err);
    arena_free(&scratch);
    return status;
}

static ingot_status note_origin(const struct source *source, struct plan *plan, ingot_error *err)
{
    char real_path[PATH_MAX];
    const char *path = source->format == SOURCE_GGUF ? source->gguf.file.path : source->path; /* the first part */
    plan->origin = arena_format(source->arena, "%s", realpath(path, real_path) ? real_path : path);
    plan->stamp = source->table.stamp;
    plan->mappings = source->table.mappings;
    plan->n_mappings = source->table.n_mappings;
    return plan->origin ? INGOT_OK : FAIL_NO_MEMORY(err);
}

static ingot_status build_plan(struct source *source, const struct architecture *architecture, struct model *model,
                               ingot_error *err)
{
    struct config config;
    TRY(config_read(source, architecture->conventions, &config, err));
    model->trained_context = config.context;
    model->max_context = config.bound.positions;
    model->context_bound = config.bound.cause;
    return plan_build(source, &config, architecture->write, &model->plan, err);
}

static ingot_status read_model(struct arena *arena, const char *path, struct model *model, ingot_error *err)
{
    struct source source;
    const struct architecture *architecture;
    TRY(source_open(arena, path, &source, err));
    TRY(architecture_of(&source, &architecture, err));
    TRY(source_read_tensors(&source, err));
    ingot_status built = build_plan(&source, architecture, model, err);
    TRY(tensor_table_check_searches(&source.table, err)); /* the builder took such a tensor to be absent */
    TRY(built);
    TRY(note_origin(&source, &model->plan, err));

    bool is_gguf = source.format == SOURCE_GGUF;
    model->architecture = source.architecture;
    model->format = is_gguf ? "GGUF" : "safetensors";
    model->tensors = source.table.tensors;
    model->n_tensors = source.table.count;
    model->storage->generation = source.gguf.metadata;
    model->generation = &model->storage->generation;
    if (!is_gguf)
        TRY(settings_load(arena, path, "generation_config.json", &model->storage->generation, err));
    return read_tokenizer(path, is_gguf ? &source.gguf : NULL, &model->tokenizer, err);
}

ingot_status model_open(const char *path, struct model **model, ingot_error *err)
{
    *model = NULL;
    struct model_storage *storage = calloc(1, sizeof *storage);
    if (!storage)
        return FAIL_NO_MEMORY(err);
    storage->model.storage = storage;
    ingot_status status = read_model(&storage->arena, path, &storage->model, err);
    if (status == INGOT_OK)
        *model = &storage->model;
    else
        model_close(&storage->model);
    return status;
}

void model_close(struct model *model)
{
    if (!model)
        return;
    tokenizer_free(model->tokenizer);
    arena_free(&model->storage->arena);
    free(model->storage);
}

struct arena *model_arena(struct model *model)
{
    return &model->storage->arena;
}

static ingot_status read_tokenizer_alone(struct arena *arena, const char *path, struct tokenizer **tokenizer,
                                         ingot_error *err)
{
    struct gguf gguf;
    bool is_gguf = !is_folder(path);
    if (is_gguf)
        TRY(gguf_open(arena, path, &gguf, err));
    TRY(read_tokenizer(path, is_gguf ? &gguf : NULL, tokenizer, err));
    return *tokenizer ? INGOT_OK
                      : FAIL(err, INGOT_BAD_FILE, "%s has no %s", path,
                             is_gguf ? "vocabulary" : "tokenizer.json, and so no vocabulary");
}

ingot_status model_open_tokenizer(const char *path, struct tokenizer **tokenizer, ingot_error *err)
{
    *tokenizer = NULL;
    struct arena arena = {0};
    ingot_status status = read_tokenizer_alone(&arena, path, tokenizer, err);
    arena_free(&arena);
    return status;
}
