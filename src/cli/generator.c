#include "generator.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "failure.h"
#include "locate.h"
#include "output.h"
#include "schema.h"
#include "signals.h"
#include "timing.h"

enum { SHORTEST_TAIL = 64 }; /* a recurrent model keeps its state for the next turn a little before a feed ends */

static ingot_status choose_sampling(struct generator *generator, const ingot_model *model, ingot_error *err)
{
    ingot_sampler_options *sampling = &generator->sampling;
    *sampling = options_sampling(generator->options, model);
    generator->vocabulary = ingot_model_describe(model)->vocabulary;
    if (generator->options->seed < 0 && getentropy(&sampling->seed, sizeof sampling->seed) != 0)
        return FAIL(err, INGOT_IO, "cannot get a random seed: %s", strerror(errno));
    return schema_read(generator->options, &generator->schema, err);
}

static void close_sampler(struct generator *generator)
{
    ingot_sampler_close(generator->sampler);
    ingot_grammar_close(generator->grammar);
    generator->sampler = NULL;
    generator->grammar = NULL;
}

/* A sampler goes through its grammar once, so a chat with a schema needs another for each answer. */
static ingot_status renew_sampler(struct generator *generator, const ingot_tokens *prompt, ingot_error *err)
{
    close_sampler(generator);
    if (generator->schema.length > 0)
        TRY(schema_open_grammar(&generator->schema, generator->tokenizer, prompt, &generator->grammar, err));
    ingot_sampler_options sampling = generator->sampling;
    sampling.grammar = generator->grammar;
    generator->sampling.seed++;
    return ingot_sampler_open(generator->vocabulary, &sampling, &generator->sampler, err);
}

/* 0 for no limit. */
static uint64_t total_tokens(const struct options *options, const ingot_tokens *prompt)
{
    return prompt && options->n_predict >= 0 ? prompt->count + (size_t)options->n_predict : 0;
}

ingot_status generator_open(struct generator *generator, const struct options *options, const ingot_model *model,
                            const ingot_tokens *only_prompt, ingot_error *err)
{
    const ingot_model_info *shape = ingot_model_describe(model);
    generator->options = options;
    generator->is_chat = !only_prompt;
    TRY(ingot_model_tokenizer(model, &generator->tokenizer, err));
    TRY(ingot_decoder_open(generator->tokenizer, &generator->decoder, err));
    TRY(choose_sampling(generator, model, err));
    TRY(renew_sampler(generator, only_prompt ? only_prompt : &(ingot_tokens){0}, err));

    ingot_session_options room = {
        .device = options_device(options, options->device),
        .context = (uint32_t)options->context,
        .prompt_tokens = only_prompt ? only_prompt->count : 0,
        .total_tokens = total_tokens(options, only_prompt),
    };
    TRY(open_session(model, &room, &generator->session, err));
    const ingot_session_info *session = ingot_session_describe(generator->session);
    if (session->context > shape->trained_context)
        fprintf(stderr, "note: the model was trained on a context of only %" PRIu32 " tokens\n",
                shape->trained_context);
    if (session->device.simulated)
        fprintf(stderr, "%s is a simulator: expect seconds for each token\n", session->device.name);

    generator->answer.tokens = calloc(session->context, sizeof *generator->answer.tokens);
    return generator->answer.tokens ? INGOT_OK : FAIL_NO_MEMORY(err);
}

void generator_close(struct generator *generator)
{
    free(generator->answer.text.bytes);
    free(generator->answer.tokens);
    ingot_decoder_close(generator->decoder);
    close_sampler(generator);
    free(generator->schema.bytes);
    ingot_session_close(generator->session);
}

static ingot_status emit(struct generator *generator, const char *text, size_t length, ingot_error *err)
{
    TRY(text_append(&generator->answer.text, text, length, err));
    if (!generator->options->json)
        fwrite(text, 1, length, stdout);
    return output_flush(err);
}

/* A step cannot be stopped, so a chat feeds a long prompt a step at a time, and leaves only its end to the answer. */
static ingot_status prefill_ahead(struct generator *generator, const ingot_tokens *prompt, bool *is_stopped,
                                  ingot_error *err)
{
    const ingot_session_info *session = ingot_session_describe(generator->session);
    if (!generator->is_chat || prompt->count > session->context) /* the answer will refuse it at once */
        return INGOT_OK;
    ingot_sequence *sequence = ingot_session_sequence(generator->session, 0);
    size_t step = session->device.max_rows, fed = ingot_sequence_sync(sequence, prompt->ids, prompt->count);
    for (; !(*is_stopped = signals_take_interrupt()) && prompt->count - fed >= step + SHORTEST_TAIL; fed += step) {
        TRY(ingot_session_step(generator->session, &(ingot_feed){sequence, prompt->ids + fed, step, 0}, 1, NULL, err));
        generator->answer.n_prefilled += step;
    }
    return INGOT_OK;
}

/* The first token comes of the prefill, so decoding is timed from there, and counts each token drawn after it. */
static ingot_status read_answer(struct generator *generator, ingot_answer *source, size_t n_prompt,
                                ingot_device_time start, ingot_error *err)
{
    struct answer *answer = &generator->answer;
    uint32_t token;
    size_t length;
    TRY(ingot_answer_next(source, &token, err));
    answer->n_prefilled += n_prompt - ingot_answer_describe(source)->n_cached;
    answer->prefill_tps = tokens_per_second(answer->n_prefilled, seconds_since(generator->session, start));

    start = ingot_session_time(generator->session);
    while (token != INGOT_NO_TOKEN && !signals_take_interrupt()) {
        answer->tokens[answer->n_tokens++] = token;
        const char *text = ingot_decoder_push(generator->decoder, token, &length);
        TRY(emit(generator, text, length, err));
        TRY(ingot_answer_next(source, &token, err));
    }
    answer->info = *ingot_answer_describe(source);
    answer->fills_context =
        answer->info.finish == INGOT_FINISH_LENGTH && (int64_t)answer->n_tokens != generator->options->n_predict;
    size_t n_drawn = answer->n_tokens + (answer->info.finish != INGOT_FINISH_LENGTH);
    answer->decode_tps = tokens_per_second(n_drawn ? n_drawn - 1 : 0, seconds_since(generator->session, start));
    const char *rest = ingot_decoder_finish(generator->decoder, &length);
    return emit(generator, rest, length, err);
}

static ingot_status generate(struct generator *generator, const ingot_tokens *prompt, ingot_error *err)
{
    const struct options *options = generator->options;
    ingot_device_time start = ingot_session_time(generator->session);
    bool is_stopped = false;
    TRY(prefill_ahead(generator, prompt, &is_stopped, err));
    if (is_stopped) {
        generator->answer.prefill_tps =
            tokens_per_second(generator->answer.n_prefilled, seconds_since(generator->session, start));
        return INGOT_OK;
    }
    for (size_t i = 0, unused; options->raw && i < prompt->count; i++) /* a continuation keeps its first space */
        ingot_decoder_push(generator->decoder, prompt->ids[i], &unused);
    ingot_answer_options wanted = {
        .sampler = generator->sampler,
        .max_tokens = options->n_predict > 0 ? (uint64_t)options->n_predict : 0,
        .ignore_end = options->ignore_eos,
        .drafts = options->drafts,
        .reads_only = options->n_predict == 0,
    };
    ingot_answer *source;
    TRY(ingot_answer_open(ingot_session_sequence(generator->session, 0), prompt->ids, prompt->count, &wanted, &source,
                          err));
    ingot_status status = read_answer(generator, source, prompt->count, start, err);
    ingot_answer_close(source);
    return status;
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

static void print_speed(const char *what, size_t tokens, const char *unit, double speed)
{
    fprintf(stderr, "%s %zu%s", what, tokens, unit);
    if (!isnan(speed))
        fprintf(stderr, " at %.2f/s", speed);
}

static void print_statistics(const struct answer *answer, const ingot_session_info *session)
{
    if (answer->fills_context)
        fprintf(stderr, "the answer was cut short: the context of %" PRIu32 " tokens is full\n", session->context);
    fputs(session->device.name, stderr);
    print_speed(": read", answer->n_prefilled, " tokens", answer->prefill_tps);
    print_speed(", wrote", answer->n_tokens, "", answer->decode_tps);
    if (session->device.simulated)
        fprintf(stderr, " (%s)", session->device.modelled ? "modelled" : SIMULATOR_CAVEAT);
    if (answer->info.n_drafted)
        fprintf(stderr, "; accepted %zu of %zu drafted", answer->info.n_accepted, answer->info.n_drafted);
    fputs(answer->info.finish == INGOT_UNFINISHED ? "; stopped\n" : "\n", stderr);
}

ingot_status generator_answer(struct generator *generator, const ingot_tokens *prompt, ingot_error *err)
{
    struct answer *answer = &generator->answer;
    const ingot_session_info *session = ingot_session_describe(generator->session);
    *answer = (struct answer){.text = answer->text, .tokens = answer->tokens, .decode_tps = NAN};
    answer->text.length = 0;
    if (generator->is_chat && generator->grammar)
        TRY(renew_sampler(generator, prompt, err));
    TRY(generate(generator, prompt, err));
    if (generator->options->json)
        TRY(output_json(answer_json(answer, prompt->count, session->device.modelled), err));
    else
        putchar('\n');
    TRY(output_flush(err));
    print_statistics(answer, session);
    return INGOT_OK;
}
