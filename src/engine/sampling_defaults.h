/* How a model's makers say that it should be sampled. */
#pragma once

#include "model/model.h"

/* Ingot's defaults stand in for whatever the model does not state. A value that makes no sense is refused by name. */
ingot_status sampling_defaults(const struct model *model, ingot_sampler_options *sampling, ingot_error *err);
