/* A model's files, whichever their format: settings and tensors. */
#pragma once

#include "format/gguf.h"

enum source_format { SOURCE_GGUF, SOURCE_FOLDER, SOURCE_FORMAT_COUNT };

struct source {
    struct arena *arena;
    const char *path;
    enum source_format format;
    const char *architecture;               /* of the text model, as the files name it */
    struct settings settings;               /* config.json or its text_config; or GGUF's keys, less their prefix */
    bool may_tie;                           /* the embedding stands in for an absent output matrix */
    struct tensor_table table;              /* less those of a vision tower */
    const char *trunk_prefix, *head_prefix; /* what the names start with */
    struct gguf gguf;                       /* SOURCE_GGUF only */
};

/* In two steps, so that an unknown architecture is named before its unknown tensors are. */
ingot_status source_open(struct arena *arena, const char *path, struct source *source, ingot_error *err);
ingot_status source_read_tensors(struct source *source, ingot_error *err);

void source_drop_tensors(struct source *source, const char *prefix);
