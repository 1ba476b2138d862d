/* The environment, read as huggingface_hub reads it. */
#include "hub.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *variable_or_older(const char *name, const char *older_name)
{
    return variable(variable(name) ? name : older_name);
}

static bool is_true(const char *value)
{
    return value &&
           (!strcmp(value, "1") || !strcasecmp(value, "on") || !strcasecmp(value, "yes") || !strcasecmp(value, "true"));
}

/* `base` + `suffix`, with a leading ~ expanded. Without a `base`: false, and an empty path. */
static bool set_path(char path[PATH_MAX], const char *base, const char *suffix)
{
    const char *home = variable("HOME");
    bool in_home = base && home && base[0] == '~' && (base[1] == '/' || !base[1]);
    if (!base || snprintf(path, PATH_MAX, "%s%s%s", in_home ? home : "", base + in_home, suffix) >= PATH_MAX)
        path[0] = '\0';
    return base != NULL;
}

/* The path that is `given`, or else `leaf` in Hugging Face's home folder. */
static void locate(char path[PATH_MAX], const char *given, const char *leaf)
{
    char home[PATH_MAX];
    if (set_path(path, given, ""))
        return;
    if (!set_path(home, variable("HF_HOME"), "") && !set_path(home, variable("XDG_CACHE_HOME"), "/huggingface"))
        set_path(home, variable("HOME"), "/.cache/huggingface");
    set_path(path, *home ? home : NULL, leaf);
}

void hub_settings_from_environment(struct hub_settings *settings)
{
    const char *endpoint = variable("HF_ENDPOINT");
    settings->endpoint = endpoint ? endpoint : "https://huggingface.co";
    settings->token = variable_or_older("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    if (is_true(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
        settings->token = "";
    locate(settings->token_file, variable("HF_TOKEN_PATH"), "/token");
    locate(settings->cache, variable_or_older("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), "/hub");
    settings->offline = is_true(variable_or_older("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
    const char *timeout = variable("HF_HUB_DOWNLOAD_TIMEOUT");
    long seconds = timeout ? strtol(timeout, NULL, 10) : 0;
    settings->stall_seconds = seconds > 0 && seconds <= SHRT_MAX ? seconds : 30;
    settings->progress = stderr;
}
