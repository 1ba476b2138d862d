/* The command line. */
#pragma once

#include "hub.h"
#include "ingot.h"

/* Each flag names the commands that take it. */
enum command_bit {
    RUN = 1 << 0,
    PULL = 1 << 1,
    TOKENIZE = 1 << 2,
    PERPLEXITY = 1 << 3,
    BENCH = 1 << 4,
    PROFILE = 1 << 5,
    INSPECT = 1 << 6,
    DEVICES = 1 << 7,
    DOCTOR = 1 << 8,
    PACK = 1 << 9,
    TEMPLATE = 1 << 10,
    SERVE = 1 << 11,
};

enum model_need { TAKES_NO_MODEL, MAY_TAKE_MODEL, NEEDS_MODEL };

struct options {
    const char *model, *quant, *file, *prompt, *device, *against, *trace;
    const char *system_prompt, *system_prompt_file, *chat_template_file, *chat_template_kwargs;
    const char *json_schema, *json_schema_file;
    int64_t threads, context, n_predict, n_prompt, depth, batch, chunks, top_k, repeat_last_n, seed, hazard_seed;
    double temperature, top_p, min_p, repeat_penalty;
    ingot_drafts drafts;
    bool raw, plain, ignore_eos, json, help;

    /* The server's. */
    const char *host, *alias, *api_key, *api_key_file, *allowed_hosts, *cors_origins;
    int64_t port, parallel, queue, timeout;
    double step_timeout; /* negative if not given */
    bool no_api_key;

    /* From the environment. */
    const char *ttsim_library, *environment_key;
    char pack_folder[PATH_MAX]; /* empty: it names no place for one */
    struct hub_settings hub;
};

struct command {
    const char *name, *summary;
    enum command_bit bit;
    enum model_need model;
    ingot_status (*run)(const struct options *options, ingot_error *err);
};

/* `arguments` are those after the command's name, and end with NULL. */
ingot_status options_parse(const struct command *command, char **arguments, struct options *options, ingot_error *err);
void options_print_help(const struct command *command);

/* The model's own way to sample, but for what the flags say. */
ingot_sampler_options options_sampling(const struct options *options, const ingot_model *model);

/* The device of that name, as the other options set it up. */
ingot_device_options options_device(const struct options *options, const char *name);
