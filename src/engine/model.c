#include "engine/model.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/machine.h"
#include "engine/sampling_defaults.h"
#include "engine/traffic.h"
#include "model/quantise.h"

static uint64_t weight_bytes_per_step(const struct plan *plan)
{
    uint64_t bytes = 0;
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++)
        bytes += weight_bytes_read(op, 1);
    return bytes;
}

static uint64_t cache_bytes_per_token(const struct plan *plan)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < plan->n_caches; i++)
        bytes += cache_bytes_per_position(&plan->caches[i]);
    return bytes;
}

ingot_model_info model_summary(const struct model *model)
{
    const struct plan *plan = &model->plan;
    ingot_model_info info = {
        .architecture = model->architecture,
        .format = model->format,
        .vocabulary = plan_logits_width(plan),
        .trained_context = model->trained_context,
        .attention_layers = plan->n_caches,
        .weight_bytes_per_step = weight_bytes_per_step(plan),
        .cache_bytes_per_token = cache_bytes_per_token(plan),
        .state_bytes = plan_state_bytes(plan),
    };
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++)
        info.experts = op->routing ? op->routing->experts : info.experts;
    for (size_t i = 0; i < model->n_tensors; i++) {
        info.parameters += (uint64_t)model->tensors[i].rows * model->tensors[i].columns;
        info.weight_bytes += tensor_bytes(&model->tensors[i]);
    }
    return info;
}

/* Takes `inner` over, whatever happens. */
static ingot_status wrap(struct model *inner, ingot_model **model, ingot_error *err)
{
    *model = malloc(sizeof **model);
    if (!*model) {
        model_close(inner);
        return FAIL_NO_MEMORY(err);
    }
    **model = (ingot_model){.inner = inner, .info = model_summary(inner), .tokenizer = {inner->tokenizer}};
    ingot_status status = sampling_defaults(inner, &(*model)->sampling, err);
    if (status != INGOT_OK) {
        ingot_model_close(*model);
        *model = NULL;
    }
    return status;
}

ingot_status ingot_model_open(const char *path, ingot_model **model, ingot_error *err)
{
    *model = NULL;
    struct model *inner;
    TRY(model_open(path, &inner, err));
    return wrap(inner, model, err);
}

ingot_status ingot_model_open_quantised(const char *path, const char *type, uint32_t threads, ingot_model **model,
                                        ingot_error *err)
{
    *model = NULL;
    struct quantising how = {.threads = threads ? threads : machine_cores(), .free_memory = machine_free_memory()};
    struct model *inner;
    TRY(quantised_type_named(type, &how.type, err));
    TRY(model_open(path, &inner, err));
    ingot_status status = quantise_matrices(model_arena(inner), inner, how, err);
    if (status == INGOT_OK)
        return wrap(inner, model, err);
    model_close(inner);
    return status;
}

void ingot_model_close(ingot_model *model)
{
    if (model)
        model_close(model->inner);
    free(model);
}

const ingot_model_info *ingot_model_describe(const ingot_model *model)
{
    return &model->info;
}

const ingot_sampler_options *ingot_model_sampling(const ingot_model *model)
{
    return &model->sampling;
}

bool ingot_model_tensor_at(const ingot_model *model, size_t index, ingot_tensor_info *tensor)
{
    if (index >= model->inner->n_tensors)
        return false;
    const struct tensor *found = &model->inner->tensors[index];
    *tensor = (ingot_tensor_info){
        .name = found->name,
        .type = weight_traits[found->type].name,
        .rows = found->rows,
        .columns = found->columns,
        .bytes = tensor_bytes(found),
    };
    return true;
}

ingot_status ingot_model_tokenizer(const ingot_model *model, const ingot_tokenizer **tokenizer, ingot_error *err)
{
    *tokenizer = NULL;
    if (!model->tokenizer.inner)
        return FAIL(err, INGOT_UNSUPPORTED, "the model has no vocabulary, so it can neither read nor write text");
    *tokenizer = &model->tokenizer;
    return INGOT_OK;
}
