#include "locate.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "failure.h"
#include "input.h"

/* The caller frees `*path`. */
static ingot_status locate(const struct options *options, enum hub_need need, char **path, ingot_error *err)
{
    if (access(options->model, F_OK) == 0 || !hub_is_reference(options->model)) {
        *path = strdup(options->model);
        return *path ? INGOT_OK : FAIL_NO_MEMORY(err);
    }
    ingot_error cause;
    ingot_status status = hub_resolve(&options->hub, options->model, need, path, &cause);
    if (status == INGOT_OK)
        return INGOT_OK;
    /* The name may as well have been meant as a path, so give both reasons. */
    return FAIL(err, status, "no file or folder '%.100s'; as a download: %.370s", options->model, cause.message);
}

static ingot_status open_quantised(const struct options *options, const char *path, ingot_model **model,
                                   ingot_error *err)
{
    TRY(ingot_model_open_quantised(path, options->quant, (uint32_t)options->threads, model, err));
    ingot_tensor_info tensor;
    for (size_t i = 0; ingot_model_tensor_at(*model, i, &tensor); i++)
        if (strcasecmp(tensor.type, options->quant) == 0)
            return INGOT_OK;
    fputs("note: --quant changed nothing, since it leaves weights that are already quantised\n", stderr);
    return INGOT_OK;
}

ingot_status open_named_model(const struct options *options, ingot_model **model, ingot_error *err)
{
    char *path;
    TRY(locate(options, HUB_MODEL, &path, err));
    ingot_status status =
        options->quant ? open_quantised(options, path, model, err) : ingot_model_open(path, model, err);
    free(path);
    return status;
}

ingot_status open_named_tokenizer(const struct options *options, ingot_tokenizer **tokenizer, ingot_error *err)
{
    char *path;
    TRY(locate(options, HUB_VOCABULARY, &path, err));
    ingot_status status = ingot_tokenizer_open(path, tokenizer, err);
    free(path);
    return status;
}

ingot_status open_chat_template(const struct options *options, const ingot_tokenizer *tokenizer,
                                ingot_template **chat_template, ingot_error *err)
{
    struct text source = {0};
    ingot_status status =
        options->chat_template_file ? text_read(options->chat_template_file, MAX_INPUT_MIB, &source, err) : INGOT_OK;
    if (status == INGOT_OK && source.bytes && source.length == 0)
        status = FAIL(err, INGOT_BAD_FILE, "%s is empty", options->chat_template_file);
    if (status == INGOT_OK)
        status = ingot_template_open(tokenizer, source.bytes, source.length, chat_template, err);
    free(source.bytes);
    return blame_input(status, err);
}

ingot_status open_session(const ingot_model *model, const ingot_session_options *room, ingot_session **session,
                          ingot_error *err)
{
    TRY(ingot_session_open(model, room, session, err));
    const ingot_device_info *device = &ingot_session_describe(*session)->device;
    const char *card = ingot_device_passed_over(room->device.name);
    if (card)
        fprintf(
            stderr,
            "note: using %s, since Ingot is untried on cards; to try yours, run 'ingot doctor', then add --device %s\n",
            device->name, card);
    if (room->device.hazard_seed && device->modelled)
        fprintf(stderr, "note: the hazard checks add random delays to modelled time\n");
    ingot_pack_use pack = ingot_session_describe(*session)->pack;
    if (pack == INGOT_PACK_REPLACED || pack == INGOT_PACK_PASSED_OVER)
        fprintf(stderr, "note: the model's pack was stale or damaged, and was %s\n",
                pack == INGOT_PACK_REPLACED ? "replaced" : "passed over; 'ingot pack' replaces it");
    return INGOT_OK;
}
