/* What moves the logits before the filters see them: biases, and penalties for the tokens so far. */
#pragma once

#include "ingot.h"

/* Starts zeroed. A row takes one pass, however long the text. */
struct steering {
    uint32_t vocabulary;
    float repeat_penalty, presence_penalty, frequency_penalty;
    uint32_t repeat_last_n; /* UINT32_MAX for the whole text */
    uint32_t text_length;

    /* Each is [vocabulary]. */
    float *biases;
    float *penalties; /* for presence and frequency */
    bool *is_drawn;
    uint32_t *last_end; /* the length of the text where the token last ended it; 0 if it is not in it */
};

bool steering_is_wanted(const ingot_sampler_options *options);
ingot_status steering_init(struct steering *steering, uint32_t vocabulary, const ingot_sampler_options *options,
                           ingot_error *err);
void steering_free(struct steering *steering);

void steering_set_text(struct steering *steering, const uint32_t *tokens, size_t n_tokens);
void steering_add_drawn(struct steering *steering, uint32_t token);
void steering_apply(const struct steering *steering, const float *logits, float *steered);
