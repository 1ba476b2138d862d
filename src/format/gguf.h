/* GGUF, versions 2 and 3, little-endian. All that comes back lasts as long as the arena. */
#pragma once

#include "format/settings.h"
#include "format/tensor_table.h"

struct gguf {
    struct file file;
    struct settings metadata; /* an array stays in the file, and is held here as [its offset] */
    uint32_t n_tensors;
    size_t tensor_list; /* offset in the file */
    uint32_t part, n_parts;
};

/* Reads only the metadata, so that a file whose tensors Ingot cannot use still gives its vocabulary.
 * Given any part of a split model, it opens the first, which has the metadata; the tensors are those of all parts. */
ingot_status gguf_open(struct arena *arena, const char *path, struct gguf *gguf, ingot_error *err);
ingot_status gguf_tensors(struct arena *arena, const struct gguf *gguf, struct tensor_table *table, ingot_error *err);

/* Arrays in the metadata. An absent one is empty. */
ingot_status gguf_strings(struct arena *arena, const struct gguf *gguf, const char *key, struct span **strings,
                          uint32_t *count, ingot_error *err);
ingot_status gguf_numbers(struct arena *arena, const struct gguf *gguf, const char *key, double **numbers,
                          uint32_t *count, ingot_error *err);
