/* The tensors of a model's files, by name. */
#pragma once

#include "base/file.h"
#include "format/tensor.h"

enum { MAX_DIMENSIONS = 8 };
#define UNSTATED_BYTES UINT64_MAX

/* Starts zeroed. */
struct tensor_table {
    struct tensor *tensors;
    size_t count;
    uint64_t stamp; /* of all their files */
    struct span *mappings;
    size_t n_mappings;

    /* Those of a type or shape that Ingot cannot hold. They are no fault unless the model asks for one. */
    struct unreadable_tensor *unreadable;
    size_t n_unreadable;
};

/* A tensor as a file describes it; nothing here is trusted yet. */
struct tensor_entry {
    const char *name, *type_name;
    uint64_t shape[MAX_DIMENSIONS]; /* innermost first; all but the first count as rows */
    uint32_t n_dimensions;
    uint64_t offset; /* into the file's data */
    uint64_t bytes;  /* or UNSTATED_BYTES */
};

/* Checks that the entry lies within `data`, which is part of `file`. */
ingot_status tensor_table_add(struct arena *arena, struct tensor_table *table, const struct file *file,
                              struct span data, const struct tensor_entry *entry, ingot_error *err);

/* After the last addition and before the first search. Refuses a name that occurs twice. */
ingot_status tensor_table_sort(struct tensor_table *table, const char *path, ingot_error *err);

/* NULL if there is none, or if it is unreadable. */
const struct tensor *tensor_table_find(const struct tensor_table *table, const char *name);

/* After the last search, whatever came of it: says why, if an unreadable tensor was searched for. */
ingot_status tensor_table_check_searches(const struct tensor_table *table, ingot_error *err);

/* Moves the tensors after it. */
void tensor_table_remove(struct tensor_table *table, const struct tensor *tensor);
