#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "conversation.h"
#include "input.h"
#include "json_memory.h"
#include "locate.h"

struct rendering {
    ingot_tokenizer *tokenizer;
    ingot_template *chat_template;
    struct text request, prompt;
};

static ingot_status add_variables(struct text *text, const struct options *options, ingot_error *err)
{
    json_error_t error;
    json_t *request = json_loadb(text->bytes, text->length, JSON_ALLOW_NUL, &error);
    if (!request)
        return FAIL(err, INGOT_BAD_FILE, "the request has bad JSON at line %d: %s", error.line, error.text);
    ingot_status status = json_is_object(request) ? request_add_variables(request, options, err)
                                                  : FAIL(err, INGOT_BAD_FILE, "the request is not a JSON object");
    char *changed = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    free(text->bytes);
    *text = (struct text){changed, changed ? strlen(changed) : 0, 0};
    return changed || status != INGOT_OK ? status : FAIL_NO_MEMORY(err);
}

static ingot_status render(struct rendering *job, const struct options *options, ingot_error *err)
{
    if (options->model)
        TRY(open_named_tokenizer(options, &job->tokenizer, err));
    TRY(open_chat_template(options, job->tokenizer, &job->chat_template, err));
    TRY(text_read(options->file, MAX_INPUT_MIB, &job->request, err));
    json_memory_restart(true);
    if (options->chat_template_kwargs)
        TRY(add_variables(&job->request, options, err));
    ingot_status status = ingot_template_render(job->chat_template, job->request.bytes, job->request.length,
                                                &job->prompt.bytes, &job->prompt.length, err);
    TRY(check_json_memory(blame_input(status, err), err));
    fwrite(job->prompt.bytes, 1, job->prompt.length, stdout);
    return INGOT_OK;
}

ingot_status command_template(const struct options *options, ingot_error *err)
{
    if (!options->model && !options->chat_template_file)
        return FAIL(err, INGOT_BAD_ARGUMENT, "template needs a model or --chat-template-file");
    struct rendering job = {0};
    ingot_status status = render(&job, options, err);
    free(job.prompt.bytes);
    free(job.request.bytes);
    ingot_template_close(job.chat_template);
    ingot_tokenizer_close(job.tokenizer);
    return status;
}
