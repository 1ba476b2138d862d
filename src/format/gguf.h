/* GGUF, versions 2 and 3, little-endian. All that comes back lasts as long as the arena. */
#pragma once

#include "format/settings.h"
#include "format/tensor_table.h"

struct gguf {
    struct file file;
    struct settings metadata; /* an array stays in the file, and is held here as [its offset] */
    uint32_t n_tensors;
    size_t tensor_list; /* offset in the file */
};

/* Reads only the metadata, so that a file whose tensors Ingot cannot use still gives its vocabulary. */
ingot_status gguf_open(struct arena *arena, const char *path, struct gguf *gguf, ingot_error *err);
ingot_status gguf_tensors(struct arena *arena, const struct gguf *gguf, struct tensor_table *table, ingot_error *err);

/* Arrays in the metadata. An absent one is empty. */
ingot_status gguf_strings(struct arena *arena, const struct gguf *gguf, const char *key, struct span **strings,
                          uint32_t *count, ingot_error *err);
ingot_status gguf_numbers(struct arena *arena, const struct gguf *gguf, const char *key, double **numbers,
                          uint32_t *count, ingot_error *err);
