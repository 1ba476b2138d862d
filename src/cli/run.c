#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "generator.h"
#include "locate.h"
#include "output.h"
#include "timing.h"

struct run {
    const struct options *options;
    ingot_model *model;
    const ingot_tokenizer *tokenizer;
    struct generator generator;
    struct text input;       /* what the user said last */
    ingot_message *messages; /* each owns its content */
    size_t n_messages;
    ingot_tokens prompt;
};

static ingot_status add_message(struct run *run, const char *role, const char *content, size_t length, ingot_error *err)
{
    ingot_message *grown = reallocarray(run->messages, run->n_messages + 1, sizeof *grown);
    if (!grown)
        return FAIL_NO_MEMORY(err);
    run->messages = grown;
    struct text copy = {0};
    TRY(text_append(&copy, content, length, err));
    run->messages[run->n_messages++] = (ingot_message){role, copy.bytes, length};
    return INGOT_OK;
}

static void keep_messages(struct run *run, size_t count)
{
    while (run->n_messages > count)
        free((void *)run->messages[--run->n_messages].content);
}

/* Makes the prompt: the input itself under --raw, and otherwise the conversation with the input as its next turn. */
static ingot_status encode_input(struct run *run, ingot_error *err)
{
    const struct text *input = &run->input;
    TRY(check_utf8("the prompt", input->bytes, input->length, err));
    if (input->length == 0)
        return FAIL(err, INGOT_BAD_FILE, "the prompt is empty");
    run->prompt.count = 0;
    if (run->options->raw)
        return ingot_encode(run->tokenizer, input->bytes, input->length, INGOT_ADD_BOS | INGOT_PARSE_SPECIAL,
                            &run->prompt, err);
    TRY(add_message(run, "user", input->bytes, input->length, err));
    return ingot_encode_chat(run->tokenizer, run->messages, run->n_messages, &run->prompt, err);
}

static json_t *answer_json(const struct answer *answer, size_t prompt_tokens, bool modelled)
{
    json_t *tokens = json_array();
    for (size_t i = 0; i < answer->n_tokens; i++)
        json_array_append_new(tokens, json_integer(answer->tokens[i]));
    return json_pack("{ss% so sI ss so so sI sI so*}", "text", answer->text.bytes, answer->text.length, "tokens",
                     tokens, "prompt_tokens", (json_int_t)prompt_tokens, "finish_reason",
                     answer->info.finish == INGOT_FINISH_END ? "stop" : "length", "prefill_tps",
                     json_figure(answer->prefill_tps), "decode_tps", json_figure(answer->decode_tps), "drafted_tokens",
                     (json_int_t)answer->info.n_drafted, "accepted_tokens", (json_int_t)answer->info.n_accepted,
                     "modelled", modelled ? json_true() : NULL);
}

static void print_statistics(const struct run *run)
{
    const struct answer *answer = &run->generator.answer;
    const ingot_session_info *session = ingot_session_describe(run->generator.session);
    if (answer->info.finish == INGOT_FINISH_LENGTH && (int64_t)answer->n_tokens != run->options->n_predict)
        fprintf(stderr, "the answer was cut short: the context of %" PRIu32 " tokens is full\n", session->context);
    fprintf(stderr, "%s: read %zu tokens at %.2f/s, wrote %zu", session->device.name, answer->n_prefilled,
            answer->prefill_tps, answer->n_tokens);
    if (!isnan(answer->decode_tps))
        fprintf(stderr, " at %.2f/s", answer->decode_tps);
    if (session->device.simulated)
        fprintf(stderr, " (%s)", session->device.modelled ? "modelled" : SIMULATOR_CAVEAT);
    if (answer->info.n_drafted)
        fprintf(stderr, "; accepted %zu of %zu drafted", answer->info.n_accepted, answer->info.n_drafted);
    fputc('\n', stderr);
}

static ingot_status answer_prompt(struct run *run, ingot_error *err)
{
    TRY(generator_answer(&run->generator, &run->prompt, err));
    bool modelled = ingot_session_describe(run->generator.session)->device.modelled;
    if (run->options->json)
        TRY(output_json(answer_json(&run->generator.answer, run->prompt.count, modelled), err));
    else
        putchar('\n');
    TRY(output_flush(err));
    print_statistics(run);
    return INGOT_OK;
}

static ingot_status answer_once(struct run *run, ingot_error *err)
{
    const struct options *options = run->options;
    if (options->prompt) {
        TRY(text_append(&run->input, options->prompt, strlen(options->prompt), err));
    } else {
        TRY(text_read(options->file, &run->input, err));
        text_tidy_lines(&run->input);
    }
    TRY(encode_input(run, err));
    TRY(generator_open(&run->generator, options, run->model, &run->prompt, err));
    return answer_prompt(run, err);
}

/* False at the end of the input. Empty lines are passed over. */
static bool read_turn(struct text *input)
{
    do {
        fputs("> ", stderr);
        ssize_t length = getline(&input->bytes, &input->capacity, stdin);
        if (length < 0) {
            fputc('\n', stderr);
            return false;
        }
        input->length = (size_t)length;
        text_tidy_lines(input);
    } while (input->length == 0);
    return true;
}

static ingot_status take_turn(struct run *run, ingot_error *err)
{
    TRY(encode_input(run, err));
    TRY(answer_prompt(run, err));
    const struct text *answer = &run->generator.answer.text;
    return add_message(run, "assistant", answer->bytes, answer->length, err);
}

static ingot_status chat(struct run *run, ingot_error *err)
{
    TRY(generator_open(&run->generator, run->options, run->model, NULL, err));
    fputs("Type a message. Ctrl-D ends the chat.\n", stderr);
    while (read_turn(&run->input)) {
        size_t n_earlier = run->n_messages;
        ingot_status status = take_turn(run, err);
        if (status == INGOT_TOO_LONG || status == INGOT_BAD_FILE) { /* a bad turn does not cost the conversation */
            report_failure(err);
            keep_messages(run, n_earlier);
        } else if (status != INGOT_OK) {
            return status;
        }
    }
    return INGOT_OK;
}

static ingot_status start(struct run *run, ingot_error *err)
{
    const struct options *options = run->options;
    const char *system = options->system_prompt;
    if (options->prompt && options->file)
        return FAIL(err, INGOT_BAD_ARGUMENT, "give the prompt with -p or with -f, not both");
    if (system && options->raw)
        return FAIL(err, INGOT_BAD_ARGUMENT, "--raw has no system prompt");
    if (system) {
        TRY(check_utf8("the system prompt", system, strlen(system), err));
        TRY(add_message(run, "system", system, strlen(system), err));
    }
    TRY(open_named_model(options, &run->model, err));
    TRY(ingot_model_tokenizer(run->model, &run->tokenizer, err));
    bool is_chat = !options->prompt && !options->file && !options->raw && !options->json && isatty(STDIN_FILENO);
    return is_chat ? chat(run, err) : answer_once(run, err);
}

ingot_status command_run(const struct options *options, ingot_error *err)
{
    struct run run = {.options = options};
    ingot_status status = start(&run, err);
    ingot_tokens_free(&run.prompt);
    keep_messages(&run, 0);
    free(run.messages);
    free(run.input.bytes);
    generator_close(&run.generator);
    ingot_model_close(run.model);
    return status;
}
