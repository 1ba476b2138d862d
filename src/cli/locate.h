/* From MODEL on the command line to an open model, by way of a download if it names one. */
#pragma once

#include "options.h"

ingot_status open_named_model(const struct options *options, ingot_model **model, ingot_error *err);
ingot_status open_named_tokenizer(const struct options *options, ingot_tokenizer **tokenizer, ingot_error *err);
