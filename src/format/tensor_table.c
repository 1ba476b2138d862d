#include "format/tensor_table.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "format/foreign.h"

ingot_status tensor_entry_set_type(struct tensor_entry *entry, const struct file *file, const char *type_name,
                                   ingot_error *err)
{
    char known[256] = "";
    for (entry->type = 0; entry->type < WEIGHT_TYPE_COUNT; entry->type++) {
        const char *name = weight_traits[entry->type].name;
        if (strcmp(name, type_name) == 0)
            return INGOT_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", *known ? ", " : "", name);
    }
    return FAIL(err, INGOT_UNSUPPORTED, "%s: tensor %s has weight type %s; Ingot reads %s", file->path, entry->name,
                type_name, known);
}

ingot_status tensor_table_add(struct arena *arena, struct tensor_table *table, const struct file *file,
                              struct span data, const struct tensor_entry *entry, ingot_error *err)
{
    struct tensor tensor = {.name = entry->name, .type = entry->type, .rows = 1, .columns = 1};
    for (uint32_t i = 0; i < entry->n_dimensions; i++) {
        uint32_t *extent = i == 0 ? &tensor.columns : &tensor.rows;
        if (entry->shape[i] == 0 || __builtin_mul_overflow(*extent, entry->shape[i], extent))
            return FAIL(err, INGOT_BAD_FILE, "%s: tensor %s has an impossible shape", file->path, tensor.name);
    }
    const struct weight_traits *traits = &weight_traits[tensor.type];
    if (tensor.columns % traits->block_values != 0)
        return FAIL(err, INGOT_BAD_FILE, "%s: tensor %s has %u columns, which are not whole %s blocks", file->path,
                    tensor.name, tensor.columns, traits->name);
    if (entry->offset > data.length || tensor.rows > (data.length - entry->offset) / tensor_row_bytes(&tensor))
        return FAIL_CUT_OFF(err, file, "tensor %s ends past its %zu bytes", tensor.name, file->content.length);
    tensor.data = data.bytes + entry->offset;

    if (!(table->tensors = arena_grow(arena, table->tensors, table->count, sizeof tensor)))
        return FAIL_NO_MEMORY(err);
    table->tensors[table->count++] = tensor;
    table->stamp = hash_bytes(table->stamp, &file->stamp, sizeof file->stamp);
    return INGOT_OK;
}

/* Layer 2 comes before layer 10. */
static int compare_names(const void *a, const void *b)
{
    return strverscmp(((const struct tensor *)a)->name, ((const struct tensor *)b)->name);
}

ingot_status tensor_table_sort(struct tensor_table *table, const char *path, ingot_error *err)
{
    if (table->count == 0)
        return FAIL(err, INGOT_BAD_FILE, "%s holds no tensors", path);
    qsort(table->tensors, table->count, sizeof *table->tensors, compare_names);
    for (size_t i = 1; i < table->count; i++)
        if (compare_names(&table->tensors[i - 1], &table->tensors[i]) == 0)
            return FAIL(err, INGOT_BAD_FILE, "%s holds tensor %s twice", path, table->tensors[i].name);
    return INGOT_OK;
}

const struct tensor *tensor_table_find(const struct tensor_table *table, const char *name)
{
    return bsearch(&(struct tensor){.name = name}, table->tensors, table->count, sizeof *table->tensors, compare_names);
}

void tensor_table_remove(struct tensor_table *table, const struct tensor *tensor)
{
    size_t index = (size_t)(tensor - table->tensors);
    memmove(&table->tensors[index], tensor + 1, (--table->count - index) * sizeof *tensor);
}
