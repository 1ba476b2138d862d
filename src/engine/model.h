/* What is behind the public handles of a model and of a tokeniser. */
#pragma once

#include "model/model.h"

struct ingot_tokenizer {
    struct tokenizer *inner;
};

struct ingot_model {
    struct model *inner;
    ingot_model_info info;
    ingot_sampler_options sampling;
    ingot_tokenizer tokenizer; /* borrowed from `inner` */
};

/* The public facts of a model, all of which follow from its plan and its tensors. */
ingot_model_info model_summary(const struct model *model);
