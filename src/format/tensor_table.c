#include "format/tensor_table.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "format/foreign.h"

struct unreadable_tensor {
    const char *name, *reason;
    ingot_status status;
    bool is_wanted;
};

static ingot_status read_type(const struct tensor_entry *entry, const char *path, struct tensor *tensor,
                              ingot_error *err)
{
    char known[256] = "";
    for (tensor->type = 0; tensor->type < WEIGHT_TYPE_COUNT; tensor->type++) {
        const char *name = weight_traits[tensor->type].name;
        if (strcmp(name, entry->type_name) == 0)
            return INGOT_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", *known ? ", " : "", name);
    }
    return FAIL(err, INGOT_UNSUPPORTED, "%s: tensor %s has weight type %s; Ingot reads %s", path, entry->name,
                entry->type_name, known);
}

static ingot_status read_type_and_shape(const struct tensor_entry *entry, const char *path, struct tensor *tensor,
                                        ingot_error *err)
{
    *tensor = (struct tensor){.name = entry->name, .rows = 1, .columns = 1};
    TRY(read_type(entry, path, tensor, err));
    for (uint32_t i = 0; i < entry->n_dimensions; i++) {
        uint32_t *extent = i == 0 ? &tensor->columns : &tensor->rows;
        if (entry->shape[i] == 0 || __builtin_mul_overflow(*extent, entry->shape[i], extent))
            return FAIL(err, INGOT_BAD_FILE, "%s: tensor %s has an impossible shape", path, tensor->name);
    }
    const struct weight_traits *traits = &weight_traits[tensor->type];
    if (tensor->columns % traits->block_values != 0)
        return FAIL(err, INGOT_BAD_FILE, "%s: tensor %s has %u columns, which are not whole %s blocks", path,
                    tensor->name, tensor->columns, traits->name);
    return INGOT_OK;
}

static ingot_status set_aside(struct arena *arena, struct tensor_table *table, const char *name,
                              const ingot_error *reason, ingot_error *err)
{
    struct unreadable_tensor tensor = {name, arena_format(arena, "%s", reason->message), reason->status, false};
    struct unreadable_tensor *grown = arena_grow(arena, table->unreadable, table->n_unreadable, sizeof tensor);
    if (!tensor.reason || !grown)
        return FAIL_NO_MEMORY(err);
    table->unreadable = grown;
    table->unreadable[table->n_unreadable++] = tensor;
    return INGOT_OK;
}

ingot_status tensor_table_add(struct arena *arena, struct tensor_table *table, const struct file *file,
                              struct span data, const struct tensor_entry *entry, ingot_error *err)
{
    struct tensor tensor;
    ingot_error reason;
    if (read_type_and_shape(entry, file->path, &tensor, &reason) != INGOT_OK)
        return set_aside(arena, table, entry->name, &reason, err);
    if (entry->offset > data.length || tensor.rows > (data.length - entry->offset) / tensor_row_bytes(&tensor))
        return FAIL_CUT_OFF(err, file, "tensor %s ends past its %zu bytes", tensor.name, file->content.length);
    if (entry->bytes != UNSTATED_BYTES && entry->bytes != tensor_bytes(&tensor))
        return FAIL(err, INGOT_BAD_FILE, "%s: the offsets of tensor %s disagree with its shape", file->path,
                    tensor.name);
    tensor.data = data.bytes + entry->offset;

    if (!(table->tensors = arena_grow(arena, table->tensors, table->count, sizeof tensor)))
        return FAIL_NO_MEMORY(err);
    table->tensors[table->count++] = tensor;
    table->stamp = hash_bytes(table->stamp, &file->stamp, sizeof file->stamp);
    if (table->n_mappings > 0 && table->mappings[table->n_mappings - 1].bytes == file->content.bytes)
        return INGOT_OK;
    if (!(table->mappings = arena_grow(arena, table->mappings, table->n_mappings, sizeof *table->mappings)))
        return FAIL_NO_MEMORY(err);
    table->mappings[table->n_mappings++] = file->content;
    return INGOT_OK;
}

/* Layer 2 comes before layer 10. */
static int compare_names(const void *a, const void *b)
{
    return strverscmp(((const struct tensor *)a)->name, ((const struct tensor *)b)->name);
}

static ingot_status refuse(const struct unreadable_tensor *tensor, ingot_error *err)
{
    return FAIL(err, tensor->status, "%s", tensor->reason);
}

ingot_status tensor_table_sort(struct tensor_table *table, const char *path, ingot_error *err)
{
    if (table->count == 0)
        return table->unreadable ? refuse(table->unreadable, err)
                                 : FAIL(err, INGOT_BAD_FILE, "%s holds no tensors", path);
    qsort(table->tensors, table->count, sizeof *table->tensors, compare_names);
    for (size_t i = 1; i < table->count; i++)
        if (compare_names(&table->tensors[i - 1], &table->tensors[i]) == 0)
            return FAIL(err, INGOT_BAD_FILE, "%s holds tensor %s twice", path, table->tensors[i].name);
    return INGOT_OK;
}

const struct tensor *tensor_table_find(const struct tensor_table *table, const char *name)
{
    for (size_t i = 0; i < table->n_unreadable; i++)
        table->unreadable[i].is_wanted |= strcmp(table->unreadable[i].name, name) == 0;
    return bsearch(&(struct tensor){.name = name}, table->tensors, table->count, sizeof *table->tensors, compare_names);
}

ingot_status tensor_table_check_searches(const struct tensor_table *table, ingot_error *err)
{
    for (size_t i = 0; i < table->n_unreadable; i++)
        if (table->unreadable[i].is_wanted)
            return refuse(&table->unreadable[i], err);
    return INGOT_OK;
}

void tensor_table_remove(struct tensor_table *table, const struct tensor *tensor)
{
    size_t index = (size_t)(tensor - table->tensors);
    memmove(&table->tensors[index], tensor + 1, (--table->count - index) * sizeof *tensor);
}
