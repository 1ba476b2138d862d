#include "generator.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "failure.h"
#include "locate.h"
#include "output.h"
#include "timing.h"

static ingot_status open_sampler(struct generator *generator, const ingot_model *model, ingot_error *err)
{
    const struct options *options = generator->options;
    ingot_sampler_options sampling = options_sampling(options, model);
    if (options->seed < 0 && getentropy(&sampling.seed, sizeof sampling.seed) != 0)
        return FAIL(err, INGOT_IO, "cannot get a random seed: %s", strerror(errno));
    return ingot_sampler_open(ingot_model_describe(model)->vocabulary, &sampling, &generator->sampler, err);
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
    TRY(ingot_model_tokenizer(model, &generator->tokenizer, err));
    TRY(ingot_decoder_open(generator->tokenizer, &generator->decoder, err));
    TRY(open_sampler(generator, model, err));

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
    ingot_sampler_close(generator->sampler);
    ingot_session_close(generator->session);
}

static ingot_status emit(struct generator *generator, const char *text, size_t length, ingot_error *err)
{
    TRY(text_append(&generator->answer.text, text, length, err));
    if (!generator->options->json)
        fwrite(text, 1, length, stdout);
    return output_flush(err);
}

/* The first token comes of the prefill, so decoding is timed from there, and counts each token drawn after it. */
static ingot_status read_answer(struct generator *generator, ingot_answer *source, size_t n_prompt,
                                ingot_device_time start, ingot_error *err)
{
    struct answer *answer = &generator->answer;
    uint32_t token;
    size_t length;
    TRY(ingot_answer_next(source, &token, err));
    answer->n_prefilled = n_prompt - ingot_answer_describe(source)->n_cached;
    answer->prefill_tps = tokens_per_second(answer->n_prefilled, seconds_since(generator->session, start));

    start = ingot_session_time(generator->session);
    while (token != INGOT_NO_TOKEN) {
        answer->tokens[answer->n_tokens++] = token;
        const char *text = ingot_decoder_push(generator->decoder, token, &length);
        TRY(emit(generator, text, length, err));
        TRY(ingot_answer_next(source, &token, err));
    }
    answer->info = *ingot_answer_describe(source);
    size_t n_drawn = answer->n_tokens + (answer->info.finish == INGOT_FINISH_END);
    answer->decode_tps = tokens_per_second(n_drawn ? n_drawn - 1 : 0, seconds_since(generator->session, start));
    const char *rest = ingot_decoder_finish(generator->decoder, &length);
    return emit(generator, rest, length, err);
}

ingot_status generator_answer(struct generator *generator, const ingot_tokens *prompt, ingot_error *err)
{
    const struct options *options = generator->options;
    generator->answer.text.length = generator->answer.n_tokens = 0;
    ingot_answer_options wanted = {
        .sampler = generator->sampler,
        .total_tokens = total_tokens(options, prompt),
        .ignore_end = options->ignore_eos,
        .drafts = options->drafts,
    };
    ingot_device_time start = ingot_session_time(generator->session);
    ingot_answer *source;
    TRY(ingot_answer_open(ingot_session_sequence(generator->session, 0), prompt->ids, prompt->count, &wanted, &source,
                          err));
    ingot_status status = read_answer(generator, source, prompt->count, start, err);
    ingot_answer_close(source);
    return status;
}
