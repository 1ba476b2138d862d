#include "options.h"

#include <errno.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "failure.h"

enum flag_type { SWITCH, TEXT, DEVICE, DRAFTS, QUANT, INTEGER, NUMBER };

struct flag {
    const char *brief, *name, *placeholder;
    unsigned commands;
    enum flag_type type;
    size_t field; /* offset in struct options */
    const char *help;
    const char *preset; /* the default, as a user would type it */
    double lowest, highest;
};

enum {
    SAMPLING = RUN | SERVE | BENCH | PROFILE,
    COMPUTING = SAMPLING | PERPLEXITY,
    ALL = COMPUTING | PULL | PACK | TOKENIZE | TEMPLATE | INSPECT | DEVICES | DOCTOR,
    MAX_TOKENS = 1 << 24,
    NO_SEED = -1,
    WHOLE_TEXT = -1,
    NOT_GIVEN = -2,
};

#define FIELD(name) offsetof(struct options, name)

/* Names are llama.cpp's wherever it has the flag. */
static const struct flag flags[] = {
    {"-m", "--model", "MODEL", ALL & ~(DEVICES | DOCTOR), TEXT, FIELD(model), .help = "another way to give MODEL"},
    {NULL, "--quant", "q8_0|q4_0", COMPUTING | PACK | INSPECT, QUANT, FIELD(quant),
     .help = "quantise float weights as they load"},
    {"-p", "--prompt", "TEXT", RUN, TEXT, FIELD(prompt), .help = "the prompt; without -p or -f, stdin or a chat"},
    {"-f", "--file", "FILE", RUN, TEXT, FIELD(file), .help = "a file that holds the prompt"},
    {"-f", "--file", "FILE", TOKENIZE | PERPLEXITY, TEXT, FIELD(file), .help = "the text; without it, stdin"},
    {"-f", "--file", "FILE", TEMPLATE, TEXT, FIELD(file), .help = "the request, in JSON; without it, stdin"},
    {NULL, "--chat-template-file", "FILE", RUN | SERVE | TEMPLATE, TEXT, FIELD(chat_template_file),
     .help = "a Jinja template to use in place of the model's"},
    {NULL, "--chat-template-kwargs", "JSON", RUN | SERVE | TEMPLATE, TEXT, FIELD(chat_template_kwargs),
     .help = "the template's variables, such as '{\"enable_thinking\": false}'"},
    {"-sys", "--system-prompt", "TEXT", RUN, TEXT, FIELD(system_prompt), .help = "the system message"},
    {"-sysf", "--system-prompt-file", "FILE", RUN, TEXT, FIELD(system_prompt_file), .help = "a file that holds it"},
    {"-j", "--json-schema", "JSON", RUN, TEXT, FIELD(json_schema), .help = "a JSON schema that answers must fit"},
    {"-jf", "--json-schema-file", "FILE", RUN, TEXT, FIELD(json_schema_file), .help = "a file that holds it"},
    {NULL, "--raw", NULL, RUN, SWITCH, FIELD(raw), .help = "continue the prompt as it is, with no chat template"},
    {"-n", "--n-predict", "N", RUN, INTEGER, FIELD(n_predict), "the most tokens in an answer; -1 for no limit", "-1",
     -1, INT32_MAX},
    {NULL, "--ignore-eos", NULL, RUN, SWITCH, FIELD(ignore_eos), .help = "go on past the end of the answer"},
    {NULL, "--temp", "T", SAMPLING, NUMBER, FIELD(temperature), "temperature; 0 is greedy", NULL, 0, 1000},
    {NULL, "--top-k", "K", SAMPLING, INTEGER, FIELD(top_k), "keep the K likeliest tokens; 0 keeps all", NULL, 0,
     INT32_MAX},
    {NULL, "--top-p", "P", SAMPLING, NUMBER, FIELD(top_p), "keep the likeliest, up to this share", NULL, 0, 1},
    {NULL, "--min-p", "P", SAMPLING, NUMBER, FIELD(min_p), "drop those under this share of the likeliest", NULL, 0, 1},
    {NULL, "--repeat-penalty", "P", SAMPLING, NUMBER, FIELD(repeat_penalty),
     "against tokens already in the text; 1 is none", NULL, 0, 100},
    {NULL, "--repeat-last-n", "N", SAMPLING, INTEGER, FIELD(repeat_last_n),
     "the latest tokens that count for it; -1 for all", NULL, WHOLE_TEXT, INT32_MAX},
    {"-s", "--seed", "S", RUN, INTEGER, FIELD(seed), "for sampling; -1 for a random one", "-1", -1, 0x1p63},
    {NULL, "--draft", "off|lookup", RUN | SERVE, DRAFTS, FIELD(drafts),
     "guess ahead where the text repeats; the answer is the same", .preset = "lookup"},
    {"-c", "--ctx-size", "N", RUN | SERVE, INTEGER, FIELD(context),
     "context in tokens; 0 is the model's, fitted to memory", "0", 0, MAX_TOKENS},
    {NULL, "--host", "HOST", SERVE, TEXT, FIELD(host), "the address to listen on", .preset = "127.0.0.1"},
    {NULL, "--port", "N", SERVE, INTEGER, FIELD(port), "the port; 0 for any that is free", "8080", 0, UINT16_MAX},
    {"-a", "--alias", "NAME", SERVE, TEXT, FIELD(alias), .help = "the model's name, as clients see it"},
    {"-np", "--parallel", "N", SERVE, INTEGER, FIELD(parallel), "answers at once; 0 is 16, or as many as fit", "0", 0,
     256},
    {NULL, "--queue", "N", SERVE, INTEGER, FIELD(queue), "requests that may wait; more get 429", "64", 1, 512},
    {NULL, "--api-key", "KEY", SERVE, TEXT, FIELD(api_key), .help = "what clients must send; or set INGOT_API_KEY"},
    {NULL, "--api-key-file", "FILE", SERVE, TEXT, FIELD(api_key_file), .help = "a file of keys, one on each line"},
    {NULL, "--no-api-key", NULL, SERVE, SWITCH, FIELD(no_api_key), .help = "need no key even beyond loopback"},
    {NULL, "--allowed-hosts", "NAME,...", SERVE, TEXT, FIELD(allowed_hosts),
     .help = "names that the server answers to, besides localhost; or *"},
    {NULL, "--cors-origins", "ORIGIN,...", SERVE, TEXT, FIELD(cors_origins),
     .help = "other sites whose pages may use it; or *"},
    {"-to", "--timeout", "SECONDS", SERVE, INTEGER, FIELD(timeout), "close a connection that is idle so long", "75", 1,
     86400},
    {NULL, "--step-timeout", "SECONDS", SERVE, NUMBER, FIELD(step_timeout),
     "exit if a step takes longer; 0 for never (default: 300, or 0 on a simulator)", NULL, 0, 86400},
    {NULL, "--plain", NULL, TOKENIZE, SWITCH, FIELD(plain), .help = "add no BOS, and parse no special tokens"},
    {"-c", "--ctx-size", "N", PERPLEXITY, INTEGER, FIELD(context), "tokens in a chunk", "512", 3, MAX_TOKENS},
    {NULL, "--chunks", "N", PERPLEXITY, INTEGER, FIELD(chunks), "the most chunks to score; -1 for all", "-1", -1,
     INT32_MAX},
    {NULL, "--against", "DEVICE", PERPLEXITY, DEVICE, FIELD(against), .help = "compare with this device's logits"},
    {"-p", "--n-prompt", "N", BENCH, INTEGER, FIELD(n_prompt), "tokens to prefill; 0 skips it", "512", 0, MAX_TOKENS},
    {"-n", "--n-gen", "N", BENCH, INTEGER, FIELD(n_predict), "tokens to decode; 0 skips it", "128", 0, MAX_TOKENS},
    {"-p", "--n-prompt", "N", PROFILE, INTEGER, FIELD(n_prompt), "tokens to prefill; 0 decodes a step", "0", 0,
     MAX_TOKENS},
    {"-d", "--depth", "D", BENCH | PROFILE, INTEGER, FIELD(depth), "start from D positions of random cache", "0", 0,
     MAX_TOKENS},
    {NULL, "--batch", "B", BENCH | PROFILE, INTEGER, FIELD(batch), "decode B sequences together", "1", 1, 4096},
    {NULL, "--trace", "FILE", PROFILE, TEXT, FIELD(trace), .help = "write a timeline that Perfetto opens"},
    {"-dev", "--device", "DEVICE", COMPUTING, DEVICE, FIELD(device), "see 'ingot devices'", .preset = "auto"},
    {"-dev", "--device", "DEVICE", DOCTOR | PACK, DEVICE, FIELD(device), "see 'ingot devices'", .preset = "tt"},
    {NULL, "--check-hazards", "SEED", COMPUTING | DOCTOR, INTEGER, FIELD(hazard_seed),
     "on sim, fail at whatever might go wrong on a card", NULL, 0, 0x1p63},
    {"-t", "--threads", "N", COMPUTING | DEVICES | PACK, INTEGER, FIELD(threads), "CPU threads; 0 for every core", "0",
     0, 1024},
    {NULL, "--json", NULL, COMPUTING & ~SERVE, SWITCH, FIELD(json), .help = "print the result as one JSON object"},
    {"-h", "--help", NULL, ALL, SWITCH, FIELD(help), .help = "print this help"},
};

static const struct flag *const flags_end = flags + sizeof flags / sizeof *flags;

static ingot_status set_number(const struct flag *flag, const char *spelling, const char *text, void *field,
                               ingot_error *err)
{
    char *end;
    errno = 0;
    double value = flag->type == INTEGER ? (double)(*(int64_t *)field = strtoll(text, &end, 10))
                                         : (*(double *)field = strtod(text, &end));
    if (end != text && *end == '\0' && errno == 0 && value >= flag->lowest && value <= flag->highest)
        return INGOT_OK;
    return FAIL(err, INGOT_BAD_ARGUMENT, "%s takes a %snumber from %.10g to %.10g, not '%s'", spelling,
                flag->type == INTEGER ? "whole " : "", flag->lowest, flag->highest, text);
}

static ingot_status set_drafts(const char *spelling, const char *text, ingot_drafts *drafts, ingot_error *err)
{
    *drafts = strcmp(text, "off") == 0 ? INGOT_DRAFTS_OFF : INGOT_DRAFTS_LOOKUP;
    if (*drafts == INGOT_DRAFTS_OFF || strcmp(text, "lookup") == 0)
        return INGOT_OK;
    return FAIL(err, INGOT_BAD_ARGUMENT, "%s takes off or lookup, not '%s'", spelling, text);
}

static ingot_status set_quant(const char *spelling, const char *text, const char **quant, ingot_error *err)
{
    *quant = strcasecmp(text, "q8_0") == 0 ? "q8_0" : "q4_0";
    if (strcasecmp(text, *quant) == 0)
        return INGOT_OK;
    return FAIL(err, INGOT_BAD_ARGUMENT, "%s takes q8_0 or q4_0, not '%s'", spelling, text);
}

static ingot_status set_flag(const struct flag *flag, const char *spelling, const char *text, struct options *options,
                             ingot_error *err)
{
    void *field = (char *)options + flag->field;
    if (flag->type == INTEGER || flag->type == NUMBER)
        return set_number(flag, spelling, text, field, err);
    if (flag->type == DRAFTS)
        return set_drafts(spelling, text, field, err);
    if (flag->type == QUANT)
        return set_quant(spelling, text, field, err);
    if (flag->type == DEVICE)
        TRY(ingot_device_check_name(text, err)); /* now, and not after a long download */
    if (flag->type == SWITCH)
        *(bool *)field = true;
    else
        *(const char **)field = text;
    return INGOT_OK;
}

static const struct flag *find_flag(const struct command *command, const char *spelling)
{
    for (const struct flag *flag = flags; flag < flags_end; flag++)
        if (flag->commands & command->bit &&
            (strcmp(spelling, flag->name) == 0 || (flag->brief && strcmp(spelling, flag->brief) == 0)))
            return flag;
    return NULL;
}

/* Takes `--flag`, `--flag value` or `--flag=value`, and leaves `*cursor` on the last argument that it used. */
static ingot_status parse_flag(const struct command *command, char ***cursor, struct options *options, ingot_error *err)
{
    char *value = **cursor;
    const char *spelling = strsep(&value, "=");
    const struct flag *flag = find_flag(command, spelling);
    if (!flag)
        return FAIL(err, INGOT_BAD_ARGUMENT, "%s has no option '%s'", command->name, spelling);
    if (flag->type == SWITCH && value)
        return FAIL(err, INGOT_BAD_ARGUMENT, "%s takes no value", spelling);
    if (flag->type != SWITCH && !value && !(value = *++*cursor))
        return FAIL(err, INGOT_BAD_ARGUMENT, "%s needs a value", spelling);
    return set_flag(flag, spelling, value, options, err);
}

static bool is_sim(const char *device)
{
    return device && (strcmp(device, "sim") == 0 || strncmp(device, "sim:", strlen("sim:")) == 0);
}

ingot_status options_parse(const struct command *command, char **arguments, struct options *options, ingot_error *err)
{
    options->hazard_seed = NO_SEED;
    options->top_k = options->repeat_last_n = NOT_GIVEN;
    options->temperature = options->top_p = options->min_p = options->repeat_penalty = options->step_timeout =
        NOT_GIVEN;
    for (const struct flag *flag = flags; flag < flags_end; flag++)
        if (flag->commands & command->bit && flag->preset)
            TRY(set_flag(flag, flag->name, flag->preset, options, err));

    for (; *arguments && !options->help; arguments++) {
        if (**arguments == '-')
            TRY(parse_flag(command, &arguments, options, err));
        else if (command->model != TAKES_NO_MODEL && !options->model)
            options->model = *arguments;
        else
            return FAIL(err, INGOT_BAD_ARGUMENT, "unexpected argument '%s'", *arguments);
    }
    if (options->help)
        return INGOT_OK;
    if (command->model == NEEDS_MODEL && !options->model)
        return FAIL(err, INGOT_BAD_ARGUMENT, "%s needs a model", command->name);
    if (options->hazard_seed != NO_SEED && !is_sim(options->device) && !is_sim(options->against))
        return FAIL(err, INGOT_BAD_ARGUMENT, "--check-hazards needs --device sim");
    return INGOT_OK;
}

void options_print_help(const struct command *command)
{
    static const char *const operands[] = {
        [TAKES_NO_MODEL] = "", [MAY_TAKE_MODEL] = " [MODEL]", [NEEDS_MODEL] = " MODEL"};
    printf("Usage: ingot %s%s [OPTIONS]\n\n%s.\n\n", command->name, operands[command->model], command->summary);
    for (const struct flag *flag = flags; flag < flags_end; flag++) {
        if (!(flag->commands & command->bit))
            continue;
        int width = printf("  %5s%s %s %s", flag->brief ? flag->brief : "", flag->brief ? "," : " ", flag->name,
                           flag->placeholder ? flag->placeholder : "");
        printf("%*s%s", 38 - width, "", flag->help);
        if (flag->preset)
            printf(" (default: %s)", flag->preset);
        else if (flag->commands == SAMPLING)
            printf(" (default: the model's)");
        putchar('\n');
    }
}

ingot_sampler_options options_sampling(const struct options *options, const ingot_model *model)
{
    ingot_sampler_options sampling = *ingot_model_sampling(model);
    sampling.seed = (uint64_t)options->seed;
    if (options->temperature != NOT_GIVEN)
        sampling.temperature = options->temperature;
    if (options->top_k != NOT_GIVEN)
        sampling.top_k = (uint32_t)options->top_k;
    if (options->min_p != NOT_GIVEN)
        sampling.min_p = options->min_p;
    if (options->repeat_penalty != NOT_GIVEN)
        sampling.repeat_penalty = options->repeat_penalty;

    /* To the library 0 means no limit. These flags take it as llama.cpp's do. */
    if (options->top_p != NOT_GIVEN)
        sampling.top_p = options->top_p > 0 ? options->top_p : DBL_MIN;
    if (options->repeat_last_n == 0)
        sampling.repeat_penalty = 1;
    else if (options->repeat_last_n != NOT_GIVEN)
        sampling.repeat_last_n = options->repeat_last_n == WHOLE_TEXT ? 0 : (uint32_t)options->repeat_last_n;
    return sampling;
}

ingot_device_options options_device(const struct options *options, const char *name)
{
    return (ingot_device_options){
        .name = name,
        .ttsim_library = options->ttsim_library,
        .threads = (uint32_t)options->threads,
        .hazard_seed = (uint64_t)options->hazard_seed + 1, /* so that NO_SEED is the library's 0 */
        .pack_folder = options->pack_folder[0] ? options->pack_folder : NULL,
    };
}
