/* A sampler: the filters, and what steers the logits before them. */
#include "engine/sampler.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "engine/draft_cost.h"
#include "engine/filters.h"
#include "engine/steering.h"
#include "text/grammar/matcher.h"

struct ingot_sampler {
    struct filters filters;
    bool steers;
    struct steering steering; /* if it does */
    float *steered;           /* [vocabulary], with that or a grammar */
    struct matcher *matcher;  /* NULL without a grammar */
    uint64_t n_picks;
    ingot_logprobs logprobs[MAX_DRAFT + 1]; /* of the latest picks, by their number */
};

uint32_t sampler_vocabulary(const ingot_sampler *sampler)
{
    return sampler->filters.vocabulary;
}

uint32_t sampler_top_k(const ingot_sampler *sampler)
{
    return sampler->steered || sampler->filters.options.wants_logprobs ? UINT32_MAX : filters_top_k(&sampler->filters);
}

uint32_t sampler_pick_top(ingot_sampler *sampler, const struct top_logit *top, uint32_t count)
{
    sampler->n_picks++;
    return filters_pick_top(&sampler->filters, top, count);
}

uint64_t sampler_picks(const ingot_sampler *sampler)
{
    return sampler->n_picks;
}

const ingot_logprobs *sampler_logprobs(const ingot_sampler *sampler, uint64_t pick)
{
    return sampler->filters.options.wants_logprobs ? &sampler->logprobs[pick % COUNT_OF(sampler->logprobs)] : NULL;
}

/* The grammar mostly allows what would be drawn anyway, and to ask about one token costs far less than about all. */
static uint32_t pick_allowed(ingot_sampler *sampler, const float *logits)
{
    uint32_t token = filters_pick(&sampler->filters, logits), vocabulary = sampler->filters.vocabulary;
    if (!sampler->matcher || matcher_accept(sampler->matcher, token))
        return token;
    if (logits != sampler->steered)
        memcpy(sampler->steered, logits, vocabulary * sizeof *logits);
    matcher_mask(sampler->matcher, sampler->steered, vocabulary);
    token = filters_pick(&sampler->filters, sampler->steered);
    (void)matcher_accept(sampler->matcher, token);
    return token;
}

uint32_t ingot_sampler_pick(ingot_sampler *sampler, const float *logits)
{
    const ingot_sampler_options *options = &sampler->filters.options;
    if (sampler->steers)
        steering_apply(&sampler->steering, logits, sampler->steered);
    uint32_t token = pick_allowed(sampler, sampler->steers ? sampler->steered : logits);
    if (sampler->steers)
        steering_add_drawn(&sampler->steering, token);
    if (options->wants_logprobs)
        filters_find_logprobs(&sampler->filters, logits, token,
                              &sampler->logprobs[sampler->n_picks % COUNT_OF(sampler->logprobs)]);
    sampler->n_picks++;
    return token;
}

void ingot_sampler_set_text(ingot_sampler *sampler, const uint32_t *tokens, size_t n_tokens)
{
    if (sampler->steers)
        steering_set_text(&sampler->steering, tokens, n_tokens);
}

static ingot_status check_share(const char *name, double value, ingot_error *err)
{
    if (value >= 0 && value <= 1)
        return INGOT_OK;
    return FAIL(err, INGOT_BAD_ARGUMENT, "%s is %g, but must be from 0 to 1", name, value);
}

static ingot_status check_options(uint32_t vocabulary, const ingot_sampler_options *options, ingot_error *err)
{
    if (!isfinite(options->temperature) || options->temperature < 0)
        return FAIL(err, INGOT_BAD_ARGUMENT, "the temperature is %g, but must be 0 or more", options->temperature);
    TRY(check_share("top-p", options->top_p, err));
    TRY(check_share("min-p", options->min_p, err));
    if (!isfinite(options->repeat_penalty) || options->repeat_penalty < 0)
        return FAIL(err, INGOT_BAD_ARGUMENT, "the repeat penalty is %g, but must be 0 or more",
                    options->repeat_penalty);
    if (!isfinite(options->presence_penalty) || !isfinite(options->frequency_penalty))
        return FAIL(err, INGOT_BAD_ARGUMENT, "a penalty is not a finite number");
    if (options->top_logprobs > INGOT_MAX_TOP_LOGPROBS)
        return FAIL(err, INGOT_BAD_ARGUMENT, "%" PRIu32 " top logprobs are more than the limit of %d",
                    options->top_logprobs, INGOT_MAX_TOP_LOGPROBS);
    for (size_t i = 0; i < options->n_biases; i++) {
        if (options->biases[i].token >= vocabulary)
            return FAIL(err, INGOT_BAD_ARGUMENT, "a bias is for token %" PRIu32 ", but the vocabulary has %" PRIu32,
                        options->biases[i].token, vocabulary);
        if (!isfinite(options->biases[i].bias))
            return FAIL(err, INGOT_BAD_ARGUMENT, "the bias for token %" PRIu32 " is not a finite number",
                        options->biases[i].token);
    }
    return INGOT_OK;
}

static ingot_status start(ingot_sampler *sampler, uint32_t vocabulary, const ingot_sampler_options *options,
                          ingot_error *err)
{
    sampler->filters = (struct filters){*options, options->seed, vocabulary, kernels_for(NULL),
                                        malloc(vocabulary * sizeof(struct candidate))};
    if (options->top_p == 0)
        sampler->filters.options.top_p = 1;
    if (!sampler->filters.candidates)
        return FAIL_NO_MEMORY(err);
    sampler->steers = steering_is_wanted(options);
    if (sampler->steers)
        TRY(steering_init(&sampler->steering, vocabulary, options, err));
    if ((sampler->steers || options->grammar) && !(sampler->steered = malloc(vocabulary * sizeof *sampler->steered)))
        return FAIL_NO_MEMORY(err);
    return options->grammar ? matcher_open(options->grammar, &sampler->matcher, err) : INGOT_OK;
}

ingot_status ingot_sampler_open(uint32_t vocabulary, const ingot_sampler_options *options, ingot_sampler **sampler,
                                ingot_error *err)
{
    *sampler = NULL;
    TRY(check_options(vocabulary, options, err));
    if (!(*sampler = calloc(1, sizeof **sampler)))
        return FAIL_NO_MEMORY(err);
    ingot_status status = start(*sampler, vocabulary, options, err);
    if (status != INGOT_OK) {
        ingot_sampler_close(*sampler);
        *sampler = NULL;
    }
    return status;
}

void ingot_sampler_close(ingot_sampler *sampler)
{
    if (!sampler)
        return;
    matcher_close(sampler->matcher);
    free(sampler->filters.candidates);
    steering_free(&sampler->steering);
    free(sampler->steered);
    free(sampler);
}
