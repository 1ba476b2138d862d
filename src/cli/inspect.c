#include <inttypes.h>

#include "commands.h"
#include "locate.h"

static void print_program(const ingot_program *program)
{
    printf("program     %s\n", program->name);
    printf("toolchain   %s\n", program->toolchain);
    printf("arguments   %s\n", program->arguments);
    printf("processors  0x%02" PRIx32 "\n", program->processor_mask);
    for (const ingot_program_image *image = program->images; image < program->images + program->n_images; image++)
        printf("  processor %" PRIu32 "  %-24s %8zu bytes\n", image->processor, image->source, image->size);
}

/* As the flags that would say the same. */
static void print_sampling(const ingot_sampler_options *sampling)
{
    printf("sampling          --temp %g --top-k %" PRIu32 " --top-p %g --min-p %g", sampling->temperature,
           sampling->top_k, sampling->top_p, sampling->min_p);
    if (sampling->repeat_penalty != 1)
        printf(" --repeat-penalty %g", sampling->repeat_penalty);
    if (sampling->repeat_last_n)
        printf(" --repeat-last-n %" PRIu32, sampling->repeat_last_n);
    printf("\n\n");
}

static void print_model(const ingot_model *model)
{
    const ingot_model_info *info = ingot_model_describe(model);
    const ingot_tokenizer *tokenizer;
    bool has_tokenizer = ingot_model_tokenizer(model, &tokenizer, NULL) == INGOT_OK;
    printf("architecture      %s\n", info->architecture);
    printf("format            %s\n", info->format);
    printf("parameters        %" PRIu64 "\n", info->parameters);
    printf("weights           %" PRIu64 " bytes, %.2f bits each\n", info->weight_bytes,
           8 * (double)info->weight_bytes / (double)info->parameters);
    printf("attention layers  %" PRIu32 "\n", info->attention_layers);
    printf("vocabulary        %" PRIu32 "%s\n", info->vocabulary, has_tokenizer ? "" : ", with no tokeniser");
    printf("trained context   %" PRIu32 "\n", info->trained_context);
    printf("cache             %" PRIu64 " bytes a token\n", info->cache_bytes_per_token);
    if (info->state_bytes)
        printf("recurrent state   %" PRIu64 " bytes\n", info->state_bytes);
    print_sampling(ingot_model_sampling(model));

    ingot_tensor_info tensor;
    for (size_t i = 0; ingot_model_tensor_at(model, i, &tensor); i++)
        printf("%-5s %7" PRIu32 " x %-6" PRIu32 " %s\n", tensor.type, tensor.rows, tensor.columns, tensor.name);
}

ingot_status command_inspect(const struct options *options, ingot_error *err)
{
    if (!options->model) {
        if (!ingot_program_at(0))
            return FAIL(err, INGOT_UNSUPPORTED, "this build has no device programs");
        for (size_t i = 0; ingot_program_at(i); i++)
            print_program(ingot_program_at(i));
        return INGOT_OK;
    }
    ingot_model *model;
    TRY(open_named_model(options, &model, err));
    print_model(model);
    ingot_model_close(model);
    return INGOT_OK;
}
