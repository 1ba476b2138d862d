#include "field.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct field field_of_body(const json_t *body, struct fault *fault)
{
    *fault = (struct fault){0};
    return (struct field){.json = (json_t *)body, .fault = fault};
}

bool is_sound(struct field field)
{
    return field.fault->status == 0;
}

void reject(struct field field, const char *format, ...)
{
    if (!is_sound(field))
        return;
    char complaint[sizeof field.fault->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    refuse(field.fault, field.path, "%s %s", field.path, complaint);
}

void *checked(struct field field, void *made)
{
    if (!made && is_sound(field))
        fail_no_memory(field.fault);
    return made;
}

/* Whether the field is given and `fits`. */
static bool expect(struct field field, bool fits, const char *wanted)
{
    if (field.json && !fits)
        reject(field, "must be %s", wanted);
    return fits;
}

/* ---- Fields within fields ---- */

__attribute__((format(printf, 3, 4))) static struct field descend(struct field field, json_t *json, const char *step,
                                                                  ...)
{
    size_t length = strlen(field.path);
    va_list arguments;
    va_start(arguments, step);
    vsnprintf(field.path + length, sizeof field.path - length, step, arguments);
    va_end(arguments);
    field.json = json_is_null(json) ? NULL : json;
    return field;
}

struct field member(struct field object, const char *name)
{
    return descend(object, json_object_get(as_object(object), name), *object.path ? ".%s" : "%s", name);
}

size_t count_items(struct field array)
{
    return expect(array, json_is_array(array.json), "an array") && is_sound(array) ? json_array_size(array.json) : 0;
}

struct field item(struct field array, size_t index)
{
    return required(descend(array, json_array_get(array.json, index), "[%zu]", index));
}

struct field required(struct field field)
{
    if (!field.json)
        reject(field, "is required");
    return field;
}

struct field either(struct field first, struct field second)
{
    return first.json || !second.json ? first : second;
}

/* ---- Values ---- */

bool as_flag(struct field field, bool otherwise)
{
    return expect(field, json_is_boolean(field.json), "true or false") ? json_is_true(field.json) : otherwise;
}

double as_number(struct field field, double least, double most, double otherwise)
{
    double number = json_number_value(field.json);
    if (json_is_number(field.json) && number >= least && number <= most)
        return number;
    if (field.json)
        reject(field, "must be a number from %g to %g", least, most);
    return otherwise;
}

int64_t as_integer(struct field field, int64_t least, int64_t most, int64_t otherwise)
{
    double real = json_real_value(field.json);
    bool is_whole_real = json_is_real(field.json) && real == trunc(real) && fabs(real) < 0x1p63;
    int64_t integer = is_whole_real ? (int64_t)real : json_integer_value(field.json);
    if ((is_whole_real || json_is_integer(field.json)) && integer >= least && integer <= most)
        return integer;
    if (field.json)
        reject(field, "must be a whole number from %" PRId64 " to %" PRId64, least, most);
    return otherwise;
}

json_t *as_string(struct field field)
{
    return expect(field, json_is_string(field.json), "a string") ? field.json : NULL;
}

json_t *as_object(struct field field)
{
    return expect(field, json_is_object(field.json), "an object") ? field.json : NULL;
}

bool is_word(struct field field, const char *word)
{
    return json_is_string(field.json) && json_string_length(field.json) == strlen(word) &&
           strcmp(json_string_value(field.json), word) == 0;
}

bool is_among(struct field field, const char *const *words)
{
    while (*words && !is_word(field, *words))
        words++;
    return *words != NULL;
}

bool expect_word(struct field field, const char *const *words)
{
    if (!as_string(field))
        return false;
    if (is_among(field, words))
        return true;
    char list[256] = "";
    for (int i = 0; words[i]; i++) {
        size_t length = strlen(list);
        snprintf(list + length, sizeof list - length, "%s\"%s\"", i == 0 ? "" : words[i + 1] ? ", " : " or ", words[i]);
    }
    reject(field, "is \"%.64s\", but Ingot takes only %s", json_string_value(field.json), list);
    return false;
}
