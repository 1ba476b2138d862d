/* The tensors of a model's files, by name. */
#pragma once

#include "base/file.h"
#include "format/tensor.h"

enum { MAX_DIMENSIONS = 4 };

/* Starts zeroed. */
struct tensor_table {
    struct tensor *tensors;
    size_t count;
    uint64_t stamp; /* of all their files */
};

/* A tensor as a file describes it; nothing here is trusted yet. */
struct tensor_entry {
    const char *name;
    enum weight_type type;
    uint64_t shape[MAX_DIMENSIONS]; /* innermost first; all but the first count as rows */
    uint32_t n_dimensions;
    uint64_t offset; /* into the file's data */
};

/* By its name in weight_traits; any other type is refused. */
ingot_status tensor_entry_set_type(struct tensor_entry *entry, const struct file *file, const char *type_name,
                                   ingot_error *err);

/* Checks the entry's shape, and that it lies within `data`, which is part of `file`. */
ingot_status tensor_table_add(struct arena *arena, struct tensor_table *table, const struct file *file,
                              struct span data, const struct tensor_entry *entry, ingot_error *err);

/* After the last addition and before the first search. Refuses a name that occurs twice. */
ingot_status tensor_table_sort(struct tensor_table *table, const char *path, ingot_error *err);

/* NULL if there is none. */
const struct tensor *tensor_table_find(const struct tensor_table *table, const char *name);

/* Moves the tensors after it. */
void tensor_table_remove(struct tensor_table *table, const struct tensor *tensor);
