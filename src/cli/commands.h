/* The commands, each in the file of its name. */
#pragma once

#include "failure.h"
#include "options.h"

ingot_status command_run(const struct options *options, ingot_error *err);
ingot_status command_serve(const struct options *options, ingot_error *err);
ingot_status command_pull(const struct options *options, ingot_error *err);
ingot_status command_pack(const struct options *options, ingot_error *err);
ingot_status command_tokenize(const struct options *options, ingot_error *err);
ingot_status command_template(const struct options *options, ingot_error *err);
ingot_status command_perplexity(const struct options *options, ingot_error *err);
ingot_status command_bench(const struct options *options, ingot_error *err);
ingot_status command_profile(const struct options *options, ingot_error *err);
ingot_status command_inspect(const struct options *options, ingot_error *err);
ingot_status command_devices(const struct options *options, ingot_error *err);
ingot_status command_doctor(const struct options *options, ingot_error *err);
