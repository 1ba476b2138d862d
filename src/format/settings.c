#include "format/settings.h"

#include <float.h>

#include "base/error.h"
#include "format/foreign.h"

static void release(void *json)
{
    json_decref(json);
}

static ingot_status adopt(struct arena *arena, const char *path, json_t *object, struct settings *settings,
                          ingot_error *err)
{
    *settings = (struct settings){path, object};
    return object && arena_adopt(arena, object, release) ? INGOT_OK : FAIL_NO_MEMORY(err);
}

ingot_status settings_create(struct arena *arena, const char *path, struct settings *settings, ingot_error *err)
{
    return adopt(arena, path, json_object(), settings, err);
}

ingot_status settings_parse(struct arena *arena, const struct file *file, struct span text, struct settings *settings,
                            ingot_error *err)
{
    if (text.length > (size_t)MAX_TEXT_FILE_MIB << 20)
        return FAIL(err, INGOT_UNSUPPORTED, "%s holds more than the limit of %d MiB of JSON", file->path,
                    MAX_TEXT_FILE_MIB);
    json_error_t error = {0};
    json_t *object = json_loadb(text.bytes, text.length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    if (!object && json_error_code(&error) == json_error_premature_end_of_input)
        return FAIL_CUT_OFF(err, file, "its JSON ends early, on line %d", error.line);
    if (!object)
        return FAIL(err, INGOT_BAD_FILE, "%s has invalid JSON on line %d: %s", file->path, error.line, error.text);
    TRY(adopt(arena, file->path, object, settings, err));
    return json_is_object(object) ? INGOT_OK : FAIL(err, INGOT_BAD_FILE, "%s holds no JSON object", file->path);
}

ingot_status settings_load(struct arena *arena, const char *folder, const char *name, struct settings *settings,
                           ingot_error *err)
{
    *settings = (struct settings){.path = name};
    if (!folder_has(folder, name))
        return INGOT_OK;
    struct file file;
    TRY(folder_map(arena, folder, name, &file, err));
    struct span text;
    TRY(text_of_file(&file, "JSON", &text, err));
    return settings_parse(arena, &file, text, settings, err);
}

json_t *settings_get(const struct settings *settings, const char *key)
{
    json_t *value = json_object_get(settings->object, key);
    return json_is_null(value) ? NULL : value;
}

struct settings settings_within(const struct settings *settings, const char *key)
{
    return (struct settings){settings->path, settings_get(settings, key)};
}

bool whole_of_json(const json_t *json, uint64_t highest, uint64_t *value)
{
    double number = json_number_value(json);
    if (!json_is_number(json) || number < 0 || number > 0x1p53)
        return false;
    *value = (uint64_t)number;
    return (double)*value == number && *value <= highest;
}

struct span span_of_json(const json_t *json)
{
    return json_is_string(json) ? (struct span){json_string_value(json), json_string_length(json)} : span_of("");
}

const char *text_at(const json_t *object, const char *key)
{
    return span_of_json(json_object_get(object, key)).bytes;
}

ingot_status settings_whole(const struct settings *settings, const char *key, uint32_t lowest, uint32_t highest,
                            uint32_t *value, ingot_error *err)
{
    const json_t *json = settings_get(settings, key);
    uint64_t whole = *value;
    if (json && (!whole_of_json(json, highest, &whole) || whole < lowest))
        return FAIL(err, INGOT_BAD_FILE, "%s: %s must be a whole number from %u to %u", settings->path, key, lowest,
                    highest);
    *value = (uint32_t)whole;
    return INGOT_OK;
}

ingot_status settings_positive(const struct settings *settings, const char *key, double *value, ingot_error *err)
{
    const json_t *json = settings_get(settings, key);
    if (!json)
        return INGOT_OK;
    *value = json_number_value(json);
    if (*value < FLT_MIN || *value > FLT_MAX)
        return FAIL(err, INGOT_BAD_FILE, "%s: %s must be a positive number", settings->path, key);
    return INGOT_OK;
}

ingot_status settings_flag(const struct settings *settings, const char *key, bool *value, ingot_error *err)
{
    const json_t *json = settings_get(settings, key);
    if (json && !json_is_boolean(json))
        return FAIL(err, INGOT_BAD_FILE, "%s: %s must be true or false", settings->path, key);
    if (json)
        *value = json_is_true(json);
    return INGOT_OK;
}

ingot_status settings_text(const struct settings *settings, const char *key, const char **value, ingot_error *err)
{
    const json_t *json = settings_get(settings, key);
    if (json && !json_is_string(json))
        return FAIL(err, INGOT_BAD_FILE, "%s: %s must be a string", settings->path, key);
    if (json)
        *value = json_string_value(json);
    return INGOT_OK;
}
