/* Sampling from a row of which the device sent only the greatest logits. */
#pragma once

#include "model/backend.h"

uint32_t sampler_vocabulary(const ingot_sampler *sampler);

/* How many of a row's greatest logits decide a pick; UINT32_MAX if all of them do. */
uint32_t sampler_top_k(const ingot_sampler *sampler);

/* The very token that ingot_sampler_pick draws from the whole row, given at least sampler_top_k of its greatest. */
uint32_t sampler_pick_top(ingot_sampler *sampler, const struct top_logit *top, uint32_t count);

/* How many tokens it has drawn; and the logprobs of one of the last step's, by that count, if it wants them. */
uint64_t sampler_picks(const ingot_sampler *sampler);
const ingot_logprobs *sampler_logprobs(const ingot_sampler *sampler, uint64_t pick);
