/* A model's weights by what they are for, in the form that the ops take, whichever way the files hold them. */
#pragma once

#include "model/builder.h"

enum role {
    ROLE_EMBEDDING,
    ROLE_OUTPUT_NORM,
    ROLE_OUTPUT,

    /* Each layer has its own of the rest. */
    ROLE_MIXER_NORM,
    ROLE_FEED_FORWARD_NORM,
    ROLE_POST_MIXER_NORM, /* the same, under the name that GGUF gives a hybrid's */

    ROLE_QUERY,
    ROLE_KEY,
    ROLE_VALUE,
    ROLE_ATTENTION_OUTPUT,
    ROLE_QUERY_BIAS,
    ROLE_KEY_BIAS,
    ROLE_VALUE_BIAS,
    ROLE_ATTENTION_OUTPUT_BIAS,
    ROLE_QUERY_NORM,
    ROLE_KEY_NORM,

    ROLE_DELTA_INPUT,
    ROLE_DELTA_GATE,
    ROLE_INTERVAL,
    ROLE_INTERVAL_BIAS,
    ROLE_STRENGTH,
    ROLE_CONVOLUTION,
    ROLE_DECAY_RATES,
    ROLE_DELTA_NORM,
    ROLE_DELTA_OUTPUT,

    ROLE_GATE,
    ROLE_UP,
    ROLE_DOWN,
    ROLE_GATE_BIAS,
    ROLE_UP_BIAS,
    ROLE_DOWN_BIAS,

    ROLE_ROUTER,
    ROLE_EXPERTS_GATE,
    ROLE_EXPERTS_UP,
    ROLE_EXPERTS_DOWN,
    ROLE_EXPERTS_GATE_AND_UP,
    ROLE_SHARE,
    ROLE_SHARED_GATE,
    ROLE_SHARED_UP,
    ROLE_SHARED_DOWN,
    ROLE_COUNT,
};

bool has_weight(const struct builder *builder, enum role role);

/* These refuse a tensor that is absent or has another shape. They return NULL once the builder has failed. */
const struct tensor *weight_of(struct builder *builder, enum role role, uint32_t rows, uint32_t columns);
const struct tensor *gains_of(struct builder *builder, enum role norm, uint32_t width);
const struct tensor *decay_rates_of(struct builder *builder, uint32_t heads);
const struct tensor *taps_of(struct builder *builder, uint32_t taps, uint32_t channels);
const struct tensor *experts_of(struct builder *builder, enum role role); /* their gate, up or down */

/* Of two matrices that take turns in `pair`, `run_rows` at a time: a view of the first (0) or the second (1). */
const struct tensor *half_of(struct builder *builder, const struct tensor *pair, uint32_t run_rows, uint32_t which);
