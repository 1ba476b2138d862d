#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "json_memory.h"
#include "output.h"

enum { EXIT_BAD_USAGE = 2 };

static const struct command commands[] = {
    {"run", "Answer a prompt, or chat on a terminal", RUN, NEEDS_MODEL, command_run},
    {"serve", "Serve OpenAI's and Anthropic's APIs, and a chat page", SERVE, NEEDS_MODEL, command_serve},
    {"pull", "Download owner/repo[:quant] from Hugging Face, and print its path", PULL, NEEDS_MODEL, command_pull},
    {"pack", "Keep a model's weights tiled in the cache, so that a card starts faster", PACK, NEEDS_MODEL,
     command_pack},
    {"tokenize", "Print the token ids of a text", TOKENIZE, NEEDS_MODEL, command_tokenize},
    {"template", "Print the exact prompt for an OpenAI chat request", TEMPLATE, MAY_TAKE_MODEL, command_template},
    {"perplexity", "Score a text, or compare two devices on it", PERPLEXITY, NEEDS_MODEL, command_perplexity},
    {"bench", "Measure prefill and decode speed", BENCH, NEEDS_MODEL, command_bench},
    {"profile", "Show where the time of a step goes, op by op", PROFILE, NEEDS_MODEL, command_profile},
    {"inspect", "Describe a model, or without one the embedded kernels", INSPECT, MAY_TAKE_MODEL, command_inspect},
    {"devices", "List the devices, and whether each opens", DEVICES, TAKES_NO_MODEL, command_devices},
    {"doctor", "Test a card stage by stage, and print a report", DOCTOR, TAKES_NO_MODEL, command_doctor},
    {0},
};

static void print_overview(FILE *stream)
{
    fputs("Usage: ingot COMMAND [MODEL] [OPTIONS]\n\n"
          "Runs language models on Tenstorrent Blackhole and on the CPU.\n\n",
          stream);
    for (const struct command *command = commands; command->name; command++)
        fprintf(stream, "  %-12s%s\n", command->name, command->summary);
    fputs("\nMODEL is a GGUF file, a Hugging Face folder, or owner/repo[:quant], which is downloaded.\n"
          "'ingot COMMAND --help' lists a command's options, and 'ingot --version' prints the version.\n\n"
          "  ingot run HuggingFaceTB/SmolLM2-135M-Instruct -p \"What is the capital of France?\"\n",
          stream);
}

static const struct command *find_command(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}

static ingot_status dispatch(const struct command *command, char **arguments, struct options *options, ingot_error *err)
{
    if (command) {
        TRY(options_parse(command, arguments + 1, options, err));
        if (options->help)
            options_print_help(command);
        else
            TRY(command->run(options, err));
    } else if (strcmp(*arguments, "--help") == 0 || strcmp(*arguments, "-h") == 0 || strcmp(*arguments, "help") == 0) {
        print_overview(stdout);
    } else if (strcmp(*arguments, "--version") == 0) {
        printf("ingot %s\n", ingot_version());
    } else {
        return FAIL(err, INGOT_BAD_ARGUMENT, "unknown command '%s'", *arguments);
    }
    return output_flush(err);
}

/* An empty one counts as not set. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* By the XDG rules, which pass over a relative path. */
static void find_pack_folder(char folder[PATH_MAX])
{
    const char *cache = variable("XDG_CACHE_HOME"), *home = variable("HOME");
    if (cache && cache[0] == '/')
        snprintf(folder, PATH_MAX, "%s/ingot/packs", cache);
    else if (home)
        snprintf(folder, PATH_MAX, "%s/.cache/ingot/packs", home);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_USAGE;
    }
    signal(SIGPIPE, SIG_IGN); /* so that the device is closed in good order when the reader leaves */
    signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files is then like a full disk */
    json_memory_install();

    struct options options = {
        .ttsim_library = variable("TT_METAL_SIMULATOR"),
        .environment_key = variable("INGOT_API_KEY"),
    };
    hub_settings_from_environment(&options.hub);
    find_pack_folder(options.pack_folder);

    ingot_error err;
    const struct command *command = find_command(argv[1]);
    ingot_status status = check_json_memory(dispatch(command, argv + 1, &options, &err), &err);
    if (status == INGOT_OK || output_reader_left())
        return EXIT_SUCCESS;
    if (status == INGOT_BAD_ARGUMENT) {
        size_t length = strlen(err.message);
        snprintf(err.message + length, sizeof err.message - length, "; see 'ingot %s%s--help'",
                 command ? command->name : "", command ? " " : "");
    }
    report_failure(&err);
    return status == INGOT_BAD_ARGUMENT ? EXIT_BAD_USAGE : EXIT_FAILURE;
}
