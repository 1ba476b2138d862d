/* Models from the Hugging Face hub, kept in the standard cache that huggingface_hub also uses. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "ingot.h"

struct hub_settings {
    const char *endpoint;
    const char *token;         /* NULL: the one in `token_file`, if there is such a file */
    char token_file[PATH_MAX]; /* empty: none */
    char cache[PATH_MAX];      /* empty: the environment names no place for it */
    bool offline;              /* never touch the network */
    long stall_seconds;        /* a connection that is silent for this long has failed */
    FILE *progress;            /* a bar on a terminal, plain lines otherwise */
};

/* Reads the variables that huggingface_hub reads, and sends progress to stderr. Touches no file, so it cannot fail. */
void hub_settings_from_environment(struct hub_settings *settings);

/* Whether `text` is spelled `owner/repo[:quant]`. So are some relative paths: look for one of those first.
 * `folder/name.gguf` is never a reference, so that a missing file is reported as one. */
bool hub_is_reference(const char *text);

enum hub_need {
    HUB_VOCABULARY, /* enough for ingot_tokenizer_open, of a model that Ingot need not be able to run */
    HUB_MODEL,      /* a whole cached copy is used with no network at all */
    HUB_NEWEST,     /* the model, but the hub is always asked */
};

/* Gives the model's snapshot folder or GGUF file in `*path`, which the caller frees, after fetching what is missing.
 * A model that the library does not support is refused as soon as its headers show it. */
ingot_status hub_resolve(const struct hub_settings *settings, const char *reference, enum hub_need need, char **path,
                         ingot_error *err);
