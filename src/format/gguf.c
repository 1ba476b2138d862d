#include "format/gguf.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "format/foreign.h"
#include "format/safetensors.h"

enum { MAX_ENTRIES = 1 << 16, MAX_ARRAY_LENGTH = 1 << 22, MAX_NESTING = 8, MAX_NAME_LENGTH = 256 };
enum { DEFAULT_ALIGNMENT = 32 };

enum value_type { U8, I8, U16, I16, U32, I32, F32, BOOLEAN, STRING, ARRAY, U64, I64, F64, VALUE_TYPE_COUNT };

/* 0 where the size varies. */
static const uint8_t value_sizes[VALUE_TYPE_COUNT] = {
    [U8] = 1,  [I8] = 1,      [U16] = 2, [I16] = 2, [U32] = 4, [I32] = 4,
    [F32] = 4, [BOOLEAN] = 1, [U64] = 8, [I64] = 8, [F64] = 8};

/* By GGUF's number. The names that weight_traits also has are the ones that Ingot reads. */
static const char *const tensor_type_names[] = {
    "F32",        "F16",        "Q4_0",       "Q4_1",  "Q4_2",     "Q4_3",     "Q5_0",     "Q5_1",    "Q8_0",
    "Q8_1",       "Q2_K",       "Q3_K",       "Q4_K",  "Q5_K",     "Q6_K",     "Q8_K",     "IQ2_XXS", "IQ2_XS",
    "IQ3_XXS",    "IQ1_S",      "IQ4_NL",     "IQ3_S", "IQ2_S",    "IQ4_XS",   "I8",       "I16",     "I32",
    "I64",        "F64",        "IQ1_M",      "BF16",  "Q4_0_4_4", "Q4_0_4_8", "Q4_0_8_8", "TQ1_0",   "TQ2_0",
    "IQ4_NL_4_4", "IQ4_NL_4_8", "IQ4_NL_8_8", "MXFP4", "NVFP4",    "Q1_0",     "Q2_0",
};

struct reader {
    struct arena *arena;
    const struct file *file;
    size_t offset;
    ingot_error *err;
};

static ingot_status read_bytes(struct reader *reader, uint64_t length, struct span *bytes)
{
    struct span content = reader->file->content;
    if (length > content.length - reader->offset)
        return FAIL_CUT_OFF(reader->err, reader->file, "its header runs past its %zu bytes", content.length);
    *bytes = span_between(content, reader->offset, reader->offset + length);
    reader->offset += length;
    return INGOT_OK;
}

static ingot_status read_into(struct reader *reader, void *value, size_t size)
{
    struct span bytes;
    TRY(read_bytes(reader, size, &bytes));
    memcpy(value, bytes.bytes, size);
    return INGOT_OK;
}

#define READ(reader, value) read_into((reader), &(value), sizeof(value))

static ingot_status read_string(struct reader *reader, struct span *string)
{
    uint64_t length;
    TRY(READ(reader, length));
    return read_bytes(reader, length, string);
}

static ingot_status read_name(struct reader *reader, const char **name)
{
    struct span string;
    TRY(read_string(reader, &string));
    if (string.length > MAX_NAME_LENGTH || memchr(string.bytes, 0, string.length))
        return FAIL(reader->err, INGOT_BAD_FILE, "%s has a damaged name at byte %zu", reader->file->path,
                    reader->offset - string.length);
    *name = arena_format(reader->arena, "%.*s", (int)string.length, string.bytes);
    return *name ? INGOT_OK : FAIL_NO_MEMORY(reader->err);
}

static ingot_status read_count(struct reader *reader, const char *what, uint32_t limit, uint32_t *count)
{
    uint64_t claimed;
    TRY(READ(reader, claimed));
    if (claimed > limit)
        return FAIL(reader->err, INGOT_BAD_FILE, "%s claims %ju %s; the limit is %u", reader->file->path,
                    (uintmax_t)claimed, what, limit);
    *count = (uint32_t)claimed;
    return INGOT_OK;
}

static ingot_status read_type(struct reader *reader, uint32_t *type)
{
    TRY(READ(reader, *type));
    if (*type >= VALUE_TYPE_COUNT)
        return FAIL(reader->err, INGOT_BAD_FILE, "%s has metadata of unknown type %u", reader->file->path, *type);
    return INGOT_OK;
}

static ingot_status read_number(struct reader *reader, enum value_type type, double *number)
{
    union {
        uint64_t bits;
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } value = {0};
    TRY(read_into(reader, &value, value_sizes[type]));
    *number = type == I8    ? (double)value.i8
              : type == I16 ? value.i16
              : type == I32 ? value.i32
              : type == I64 ? (double)value.i64
              : type == F32 ? (double)value.f32
              : type == F64 ? value.f64
                            : (double)value.bits;
    return INGOT_OK;
}

static ingot_status read_array_header(struct reader *reader, uint32_t *type, uint32_t *count)
{
    TRY(read_type(reader, type));
    return read_count(reader, "elements in an array", MAX_ARRAY_LENGTH, count);
}

static ingot_status skip_array(struct reader *reader, uint32_t depth)
{
    if (depth > MAX_NESTING)
        return FAIL(reader->err, INGOT_BAD_FILE, "%s nests arrays deeper than the limit of %d", reader->file->path,
                    MAX_NESTING);
    uint32_t type, count;
    struct span skipped;
    TRY(read_array_header(reader, &type, &count));
    if (value_sizes[type])
        return read_bytes(reader, (uint64_t)count * value_sizes[type], &skipped);
    for (uint32_t i = 0; i < count; i++)
        TRY(type == ARRAY ? skip_array(reader, depth + 1) : read_string(reader, &skipped));
    return INGOT_OK;
}

static ingot_status read_value(struct reader *reader, json_t **value)
{
    uint32_t type;
    TRY(read_type(reader, &type));
    if (type == STRING) {
        struct span string;
        TRY(read_string(reader, &string));
        *value = json_stringn_nocheck(string.bytes, string.length);
    } else if (type == ARRAY) {
        size_t offset = reader->offset;
        TRY(skip_array(reader, 1));
        *value = json_pack("[I]", (json_int_t)offset);
    } else {
        double number;
        TRY(read_number(reader, type, &number));
        *value = type == BOOLEAN    ? json_boolean(number != 0)
                 : isfinite(number) ? json_real(number)
                                    : json_string("NaN");
    }
    return INGOT_OK;
}

static ingot_status read_magic_and_version(struct reader *reader)
{
    const struct file *file = reader->file;
    if (!span_starts_with(file->content, "GGUF")) {
        TRY(refuse_foreign(file, "a GGUF file", reader->err));
        if (is_safetensors(file))
            return FAIL(reader->err, INGOT_BAD_FILE,
                        "%s is a bare safetensors file; give the folder that holds it and config.json", file->path);
        return FAIL(reader->err, INGOT_BAD_FILE, "%s is not a GGUF file or a Hugging Face folder", file->path);
    }
    uint32_t version;
    reader->offset = strlen("GGUF");
    TRY(READ(reader, version));
    if (version == __builtin_bswap32(3))
        return FAIL(reader->err, INGOT_UNSUPPORTED, "%s is big-endian GGUF, which is not supported", file->path);
    if (version != 2 && version != 3)
        return FAIL(reader->err, INGOT_UNSUPPORTED, "%s is GGUF version %u; Ingot reads 2 and 3", file->path, version);
    return INGOT_OK;
}

static ingot_status open_file(struct arena *arena, const char *path, struct gguf *gguf, ingot_error *err)
{
    TRY(file_map(arena, path, &gguf->file, err));
    TRY(settings_create(arena, gguf->file.path, &gguf->metadata, err));
    struct reader reader = {arena, &gguf->file, 0, err};
    uint32_t n_keys;
    TRY(read_magic_and_version(&reader));
    TRY(read_count(&reader, "tensors", MAX_ENTRIES, &gguf->n_tensors));
    TRY(read_count(&reader, "metadata keys", MAX_ENTRIES, &n_keys));
    for (uint32_t i = 0; i < n_keys; i++) {
        const char *key;
        json_t *value;
        TRY(read_name(&reader, &key));
        if (settings_get(&gguf->metadata, key))
            return FAIL(err, INGOT_BAD_FILE, "%s holds the key %s twice", path, key);
        TRY(read_value(&reader, &value));
        if (json_object_set_new_nocheck(gguf->metadata.object, key, value) != 0)
            return FAIL_NO_MEMORY(err);
    }
    gguf->tensor_list = reader.offset;
    return INGOT_OK;
}

/* ---- A model in parts, each a GGUF file of its own ---- */

#define PART_ENDING "-%05u-of-%05u.gguf"

static ingot_status read_place(struct gguf *gguf, ingot_error *err)
{
    gguf->part = gguf->n_parts = 0;
    TRY(settings_whole(&gguf->metadata, "split.count", 0, UINT16_MAX, &gguf->n_parts, err));
    gguf->n_parts = MAX(gguf->n_parts, 1); /* parts that were merged again say 0 */
    return settings_whole(&gguf->metadata, "split.no", 0, gguf->n_parts - 1, &gguf->part, err);
}

/* Parts know each other by their names alone. */
static ingot_status open_part(struct arena *arena, const struct gguf *known, uint32_t index, struct gguf *part,
                              ingot_error *err)
{
    const char *path = known->file.path;
    uint32_t count = known->n_parts;
    char ending[32];
    int stem = (int)strlen(path) - snprintf(ending, sizeof ending, PART_ENDING, known->part + 1, count);
    if (stem < 0 || strcmp(path + stem, ending) != 0)
        return FAIL(err, INGOT_BAD_FILE, "%s is one of %u parts, and the others are found only if its name ends in %s",
                    path, count, ending);
    if (!(path = arena_format(arena, "%.*s" PART_ENDING, stem, path, index + 1, count)))
        return FAIL_NO_MEMORY(err);
    if (access(path, F_OK) != 0)
        return FAIL(err, INGOT_IO, "part %u of %u is missing: %s", index + 1, count, path);
    TRY(open_file(arena, path, part, err));
    TRY(read_place(part, err));
    if (part->part != index || part->n_parts != count)
        return FAIL(err, INGOT_BAD_FILE, "%s holds part %u of %u, which is not what its name says", path,
                    part->part + 1, part->n_parts);
    return INGOT_OK;
}

ingot_status gguf_open(struct arena *arena, const char *path, struct gguf *gguf, ingot_error *err)
{
    TRY(open_file(arena, path, gguf, err));
    TRY(read_place(gguf, err));
    struct gguf given = *gguf;
    return given.part == 0 ? INGOT_OK : open_part(arena, &given, 0, gguf, err);
}

/* ---- Arrays ---- */

/* Moves the reader to the first element. */
static ingot_status find_array(struct reader *reader, const struct gguf *gguf, const char *key, bool of_strings,
                               uint32_t *type, uint32_t *count)
{
    const json_t *array = settings_get(&gguf->metadata, key);
    *type = U8;
    *count = 0;
    if (json_is_array(array)) {
        reader->offset = (size_t)json_integer_value(json_array_get(array, 0));
        TRY(read_array_header(reader, type, count));
    }
    if (array && (!json_is_array(array) || *type == ARRAY || (*type == STRING) != of_strings))
        return FAIL(reader->err, INGOT_BAD_FILE, "%s: %s must be an array of %s", gguf->file.path, key,
                    of_strings ? "strings" : "numbers");
    return INGOT_OK;
}

ingot_status gguf_strings(struct arena *arena, const struct gguf *gguf, const char *key, struct span **strings,
                          uint32_t *count, ingot_error *err)
{
    struct reader reader = {arena, &gguf->file, 0, err};
    uint32_t type;
    TRY(find_array(&reader, gguf, key, true, &type, count));
    if (!(*strings = arena_alloc(arena, *count, sizeof **strings)))
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < *count; i++)
        TRY(read_string(&reader, &(*strings)[i]));
    return INGOT_OK;
}

ingot_status gguf_numbers(struct arena *arena, const struct gguf *gguf, const char *key, double **numbers,
                          uint32_t *count, ingot_error *err)
{
    struct reader reader = {arena, &gguf->file, 0, err};
    uint32_t type;
    TRY(find_array(&reader, gguf, key, false, &type, count));
    if (!(*numbers = arena_alloc(arena, *count, sizeof **numbers)))
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < *count; i++)
        TRY(read_number(&reader, type, &(*numbers)[i]));
    return INGOT_OK;
}

/* ---- Tensors ---- */

static ingot_status read_tensor_entry(struct reader *reader, struct tensor_entry *entry)
{
    TRY(read_name(reader, &entry->name));
    TRY(READ(reader, entry->n_dimensions));
    if (entry->n_dimensions > MAX_DIMENSIONS)
        return FAIL(reader->err, INGOT_BAD_FILE, "%s: tensor %s has %u dimensions; the limit is %d", reader->file->path,
                    entry->name, entry->n_dimensions, MAX_DIMENSIONS);
    TRY(read_into(reader, entry->shape, entry->n_dimensions * sizeof *entry->shape));
    uint32_t type;
    TRY(READ(reader, type));
    TRY(READ(reader, entry->offset));
    entry->bytes = UNSTATED_BYTES;
    entry->type_name =
        type < COUNT_OF(tensor_type_names) ? tensor_type_names[type] : arena_format(reader->arena, "number %u", type);
    return entry->type_name ? INGOT_OK : FAIL_NO_MEMORY(reader->err);
}

static ingot_status add_tensors(struct arena *arena, const struct gguf *gguf, struct tensor_table *table,
                                ingot_error *err)
{
    const struct file *file = &gguf->file;
    uint32_t alignment = DEFAULT_ALIGNMENT;
    TRY(settings_whole(&gguf->metadata, "general.alignment", 1, 1 << 30, &alignment, err));
    struct tensor_entry *entries = arena_alloc(arena, gguf->n_tensors, sizeof *entries);
    if (!entries)
        return FAIL_NO_MEMORY(err);
    struct reader reader = {arena, file, gguf->tensor_list, err};
    for (uint32_t i = 0; i < gguf->n_tensors; i++)
        TRY(read_tensor_entry(&reader, &entries[i]));

    struct span data = span_from(file->content, MIN(ROUND_UP(reader.offset, alignment), file->content.length));
    for (uint32_t i = 0; i < gguf->n_tensors; i++) {
        if (entries[i].offset % alignment != 0)
            return FAIL(err, INGOT_BAD_FILE, "%s: tensor %s is not aligned to %u bytes", file->path, entries[i].name,
                        alignment);
        TRY(tensor_table_add(arena, table, file, data, &entries[i], err));
    }
    return INGOT_OK;
}

ingot_status gguf_tensors(struct arena *arena, const struct gguf *gguf, struct tensor_table *table, ingot_error *err)
{
    TRY(add_tensors(arena, gguf, table, err));
    for (uint32_t index = 1; index < gguf->n_parts; index++) {
        struct gguf part;
        TRY(open_part(arena, gguf, index, &part, err));
        TRY(add_tensors(arena, &part, table, err));
    }
    return tensor_table_sort(table, gguf->file.path, err);
}
