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

static ingot_status open_sampler(struct generator *generator, uint32_t vocabulary, ingot_error *err)
{
    const struct options *options = generator->options;
    ingot_sampler_options sampling = options_sampling(options);
    if (options->seed < 0 && getentropy(&sampling.seed, sizeof sampling.seed) != 0)
        return FAIL(err, INGOT_IO, "cannot get a random seed: %s", strerror(errno));
    return ingot_sampler_open(vocabulary, &sampling, &generator->draw.sampler, err);
}

ingot_status generator_open(struct generator *generator, const struct options *options, const ingot_model *model,
                            const ingot_tokens *only_prompt, ingot_error *err)
{
    const ingot_model_info *shape = ingot_model_describe(model);
    generator->options = options;
    TRY(ingot_model_tokenizer(model, &generator->tokenizer, err));
    TRY(ingot_decoder_open(generator->tokenizer, &generator->decoder, err));
    TRY(open_sampler(generator, shape->vocabulary, err));

    ingot_session_options room = {
        .device = options_device(options, options->device),
        .context = (uint32_t)options->context,
        .prompt_tokens = only_prompt ? only_prompt->count : 0,
        .total_tokens = only_prompt && options->n_predict >= 0 ? only_prompt->count + (size_t)options->n_predict : 0,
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
    ingot_sampler_close(generator->draw.sampler);
    ingot_session_close(generator->session);
}

static ingot_status feed_tokens(struct generator *generator, const uint32_t *tokens, size_t count, ingot_error *err)
{
    ingot_feed feed = {ingot_session_sequence(generator->session, 0), tokens, count, 1};
    return ingot_session_draw(generator->session, &feed, 1, &generator->draw, err);
}

static ingot_status emit(struct generator *generator, const char *text, size_t length, ingot_error *err)
{
    TRY(text_append(&generator->answer.text, text, length, err));
    if (!generator->options->json)
        fwrite(text, 1, length, stdout);
    return output_flush(err);
}

/* Starts from the prompt's logits. The last token is never fed, since nothing is drawn after it. */
static ingot_status decode(struct generator *generator, size_t limit, ingot_error *err)
{
    struct answer *answer = &generator->answer;
    size_t length, steps = 0;
    ingot_device_time start = ingot_session_time(generator->session);
    while (answer->n_tokens < limit) {
        if (answer->n_tokens > 0) {
            TRY(feed_tokens(generator, &answer->tokens[answer->n_tokens - 1], 1, err));
            steps++;
        }
        uint32_t token = generator->draw.token;
        answer->is_whole = !generator->options->ignore_eos && ingot_token_is_end(generator->tokenizer, token);
        if (answer->is_whole)
            break;
        answer->tokens[answer->n_tokens++] = token;
        const char *text = ingot_decoder_push(generator->decoder, token, &length);
        TRY(emit(generator, text, length, err));
    }
    answer->decode_tps = tokens_per_second(steps, seconds_since(generator->session, start));
    const char *rest = ingot_decoder_finish(generator->decoder, &length);
    return emit(generator, rest, length, err);
}

ingot_status generator_answer(struct generator *generator, const ingot_tokens *prompt, ingot_error *err)
{
    struct answer *answer = &generator->answer;
    answer->text.length = answer->n_tokens = 0;
    answer->is_whole = false;

    ingot_device_time start = ingot_session_time(generator->session);
    size_t cached = ingot_sequence_sync(ingot_session_sequence(generator->session, 0), prompt->ids, prompt->count);
    answer->n_prefilled = prompt->count - cached;
    TRY(feed_tokens(generator, prompt->ids + cached, answer->n_prefilled, err));
    answer->prefill_tps = tokens_per_second(answer->n_prefilled, seconds_since(generator->session, start));

    size_t room = ingot_session_describe(generator->session)->context - prompt->count;
    int64_t wanted = generator->options->n_predict;
    return decode(generator, wanted >= 0 && (size_t)wanted < room ? (size_t)wanted : room, err);
}
