#include "engine/steering.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numeric.h"

static float repeat_penalty_of(const ingot_sampler_options *options)
{
    return options->repeat_penalty == 0 ? 1 : (float)options->repeat_penalty;
}

bool steering_is_wanted(const ingot_sampler_options *options)
{
    return options->n_biases > 0 || repeat_penalty_of(options) != 1 || options->presence_penalty != 0 ||
           options->frequency_penalty != 0;
}

ingot_status steering_init(struct steering *steering, uint32_t vocabulary, const ingot_sampler_options *options,
                           ingot_error *err)
{
    *steering = (struct steering){
        .vocabulary = vocabulary,
        .repeat_penalty = repeat_penalty_of(options),
        .presence_penalty = (float)options->presence_penalty,
        .frequency_penalty = (float)options->frequency_penalty,
        .repeat_last_n = options->repeat_last_n ? options->repeat_last_n : UINT32_MAX,
        .biases = calloc(vocabulary, sizeof *steering->biases),
        .penalties = calloc(vocabulary, sizeof *steering->penalties),
        .is_drawn = calloc(vocabulary, sizeof *steering->is_drawn),
        .last_end = calloc(vocabulary, sizeof *steering->last_end),
    };
    if (!steering->biases || !steering->penalties || !steering->is_drawn || !steering->last_end)
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < options->n_biases; i++)
        steering->biases[options->biases[i].token] += options->biases[i].bias;
    return INGOT_OK;
}

void steering_free(struct steering *steering)
{
    free(steering->biases);
    free(steering->penalties);
    free(steering->is_drawn);
    free(steering->last_end);
}

static void add_to_text(struct steering *steering, uint32_t token)
{
    steering->text_length++;
    if (token < steering->vocabulary)
        steering->last_end[token] = steering->text_length;
}

void steering_set_text(struct steering *steering, const uint32_t *tokens, size_t n_tokens)
{
    memset(steering->last_end, 0, steering->vocabulary * sizeof *steering->last_end);
    steering->text_length = 0;
    for (size_t i = 0; i < n_tokens; i++)
        add_to_text(steering, tokens[i]);
}

void steering_add_drawn(struct steering *steering, uint32_t token)
{
    add_to_text(steering, token);
    steering->penalties[token] +=
        steering->frequency_penalty + (steering->is_drawn[token] ? 0 : steering->presence_penalty);
    steering->is_drawn[token] = true;
}

/* It compiles to vectors with no branch, so its time does not depend on which tokens the text holds. */
void steering_apply(const struct steering *steering, const float *logits, float *restrict steered)
{
    uint32_t forgotten = steering->text_length - MIN(steering->text_length, steering->repeat_last_n);
    float penalty = steering->repeat_penalty;
    for (size_t token = 0; token < steering->vocabulary; token++) {
        float logit = logits[token] + steering->biases[token];
        float repeated = logit < 0 ? logit * penalty : logit / penalty;
        steered[token] = (steering->last_end[token] > forgotten ? repeated : logit) - steering->penalties[token];
    }
}
