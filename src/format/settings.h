/* Named values from a file: a JSON object, or GGUF's metadata held as one. */
#pragma once

#include <jansson.h>

#include "base/file.h"

struct settings {
    const char *path; /* for messages */
    json_t *object;   /* NULL reads as empty. Every number is a real: real files hold integers past 64 bits. */
};

/* `text` is part of `file`. The settings last as long as the arena. */
ingot_status settings_parse(struct arena *arena, const struct file *file, struct span text, struct settings *settings,
                            ingot_error *err);

/* A folder's JSON file; empty settings if there is no such file. */
ingot_status settings_load(struct arena *arena, const char *folder, const char *name, struct settings *settings,
                           ingot_error *err);
ingot_status settings_create(struct arena *arena, const char *path, struct settings *settings, ingot_error *err);

/* NULL if the key is absent or null. */
json_t *settings_get(const struct settings *settings, const char *key);
struct settings settings_within(const struct settings *settings, const char *key);

/* Where the key is absent or null, these leave `*value` as it was. A value of another kind is refused. */
ingot_status settings_whole(const struct settings *settings, const char *key, uint32_t lowest, uint32_t highest,
                            uint32_t *value, ingot_error *err);
ingot_status settings_positive(const struct settings *settings, const char *key, double *value, ingot_error *err);
ingot_status settings_flag(const struct settings *settings, const char *key, bool *value, ingot_error *err);
ingot_status settings_text(const struct settings *settings, const char *key, const char **value, ingot_error *err);

/* False unless `json` is a whole number from 0 to `highest`. */
bool whole_of_json(const json_t *json, uint64_t highest, uint64_t *value);

/* Both are empty unless `json` is a string. */
struct span span_of_json(const json_t *json);
const char *text_at(const json_t *object, const char *key);
