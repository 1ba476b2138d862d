#include "format/safetensors.h"

#include "base/error.h"
#include "format/foreign.h"
#include "format/settings.h"

static const char SINGLE_FILE[] = "model.safetensors", INDEX_FILE[] = "model.safetensors.index.json";

/* A file is the header's length, the header in JSON, and the data. */
enum { HEADER_START = sizeof(uint64_t) };

bool is_safetensors(const struct file *file)
{
    static const char signature[] = {0, 0, 0, 0, '{'}; /* the high half of the length, and the start of an object */
    return file->content.length > HEADER_START &&
           memcmp(file->content.bytes + HEADER_START / 2, signature, sizeof signature) == 0;
}

static bool read_extents(const json_t *description, struct tensor_entry *entry, uint64_t *end)
{
    const json_t *shape = json_object_get(description, "shape"),
                 *offsets = json_object_get(description, "data_offsets");
    if (!json_is_array(shape) || json_array_size(shape) > MAX_DIMENSIONS)
        return false;
    entry->n_dimensions = (uint32_t)json_array_size(shape);
    for (uint32_t i = 0; i < entry->n_dimensions; i++)
        if (!whole_of_json(json_array_get(shape, entry->n_dimensions - 1 - i), UINT32_MAX, &entry->shape[i]))
            return false;
    return whole_of_json(json_array_get(offsets, 1), UINT64_MAX, end) &&
           whole_of_json(json_array_get(offsets, 0), *end, &entry->offset);
}

static ingot_status add_tensor(struct arena *arena, struct tensor_table *table, const struct file *file,
                               struct span data, const char *name, const json_t *description, ingot_error *err)
{
    struct tensor_entry entry = {.name = name, .type_name = text_at(description, "dtype")};
    uint64_t end;
    if (!read_extents(description, &entry, &end))
        return FAIL(err, INGOT_BAD_FILE, "%s: tensor %s has no valid shape and offsets", file->path, name);
    entry.bytes = end - entry.offset;
    return tensor_table_add(arena, table, file, data, &entry, err);
}

static ingot_status add_file(struct arena *arena, const char *folder, const char *file_name, struct tensor_table *table,
                             ingot_error *err)
{
    struct file file;
    TRY(folder_map(arena, folder, file_name, &file, err));
    if (!is_safetensors(&file)) {
        TRY(refuse_foreign(&file, "a safetensors file", err));
        return FAIL(err, INGOT_BAD_FILE, "%s is not a safetensors file", file.path);
    }
    uint64_t header_length;
    memcpy(&header_length, file.content.bytes, sizeof header_length);
    struct span rest = span_from(file.content, HEADER_START);
    if (header_length > rest.length)
        return FAIL_CUT_OFF(err, &file, "its header runs past its %zu bytes", file.content.length);

    struct settings header;
    TRY(settings_parse(arena, &file, span_between(rest, 0, header_length), &header, err));
    json_object_del(header.object, "__metadata__");
    const char *name;
    json_t *description;
    json_object_foreach (header.object, name, description) {
        TRY(add_tensor(arena, table, &file, span_from(rest, header_length), name, description, err));
    }
    return INGOT_OK;
}

static ingot_status add_shards(struct arena *arena, const char *folder, struct tensor_table *table, ingot_error *err)
{
    struct settings index, added;
    TRY(settings_load(arena, folder, INDEX_FILE, &index, err));
    TRY(settings_create(arena, folder, &added, err));
    json_t *weight_map = settings_get(&index, "weight_map"), *value;
    const char *tensor;
    json_object_foreach (weight_map, tensor, value) {
        const char *shard = span_of_json(value).bytes;
        if (shard[0] == '\0' || shard[0] == '.' || strchr(shard, '/'))
            return FAIL(err, INGOT_BAD_FILE, "%s puts tensor %s in \"%s\", which is not a plain file name", index.path,
                        tensor, shard);
        if (settings_get(&added, shard))
            continue;
        if (json_object_set_new(added.object, shard, json_true()) != 0)
            return FAIL_NO_MEMORY(err);
        TRY(add_file(arena, folder, shard, table, err));
    }
    return INGOT_OK;
}

ingot_status safetensors_tensors(struct arena *arena, const char *folder, struct tensor_table *table, ingot_error *err)
{
    if (folder_has(folder, SINGLE_FILE))
        TRY(add_file(arena, folder, SINGLE_FILE, table, err));
    else if (folder_has(folder, INDEX_FILE))
        TRY(add_shards(arena, folder, table, err));
    else if (folder_has(folder, "pytorch_model.bin") || folder_has(folder, "pytorch_model.bin.index.json"))
        return FAIL(err, INGOT_UNSUPPORTED, "%s holds a PyTorch checkpoint; Ingot reads safetensors", folder);
    else
        return FAIL(err, INGOT_BAD_FILE, "%s has no %s or %s", folder, SINGLE_FILE, INDEX_FILE);
    return tensor_table_sort(table, folder, err);
}
