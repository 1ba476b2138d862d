#include <stdlib.h>
#include <unistd.h>

#include "chat.h"
#include "commands.h"
#include "generator.h"
#include "locate.h"

struct run {
    ingot_model *model;
    const ingot_tokenizer *tokenizer;
    struct conversation conversation;
    struct generator generator;
    struct text input;
    ingot_tokens prompt;
};

static ingot_status answer_once(struct run *run, const struct options *options, ingot_error *err)
{
    const struct text *input = &run->input;
    TRY(text_given(options->prompt, options->file, "the prompt", &run->input, err));
    if (input->length == 0)
        return FAIL(err, INGOT_BAD_FILE, "the prompt is empty");
    if (options->raw) {
        TRY(ingot_encode(run->tokenizer, input->bytes, input->length, INGOT_ADD_BOS | INGOT_PARSE_SPECIAL, &run->prompt,
                         err));
    } else {
        TRY(conversation_add(&run->conversation, "user", input->bytes, input->length, err));
        TRY(conversation_encode(&run->conversation, &run->prompt, err));
    }
    TRY(generator_open(&run->generator, options, run->model, &run->prompt, err));
    return generator_answer(&run->generator, &run->prompt, err);
}

static ingot_status start(struct run *run, const struct options *options, ingot_error *err)
{
    if (options->prompt && options->file)
        return FAIL(err, INGOT_BAD_ARGUMENT, "give the prompt with -p or with -f, not both");
    if (options->raw && (options->system_prompt || options->system_prompt_file))
        return FAIL(err, INGOT_BAD_ARGUMENT, "--raw has no system prompt");
    if (options->raw && (options->chat_template_file || options->chat_template_kwargs))
        return FAIL(err, INGOT_BAD_ARGUMENT, "--raw has no chat template");
    TRY(conversation_start(&run->conversation, options, err));
    TRY(open_named_model(options, &run->model, err));
    TRY(ingot_model_tokenizer(run->model, &run->tokenizer, err));
    if (!options->raw)
        TRY(open_chat_template(options, run->tokenizer, &run->conversation.chat_template, err));
    bool is_chat = !options->prompt && !options->file && !options->raw && !options->json && isatty(STDIN_FILENO);
    return is_chat ? chat_hold(options, run->model, &run->conversation, err) : answer_once(run, options, err);
}

ingot_status command_run(const struct options *options, ingot_error *err)
{
    struct run run = {0};
    ingot_status status = start(&run, options, err);
    ingot_tokens_free(&run.prompt);
    free(run.input.bytes);
    generator_close(&run.generator);
    conversation_close(&run.conversation);
    ingot_model_close(run.model);
    return status;
}
