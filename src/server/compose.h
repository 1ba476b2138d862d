/* Making JSON. NULL means that memory ran out, and spreads to whatever is made of it, as it does in json_pack. */
#pragma once

#include <jansson.h>

#include "buffer.h"

/* These take over both values, and return the first. */
json_t *with_item(json_t *array, json_t *value);
json_t *with_member(json_t *object, const char *name, json_t *value);
json_t *with_members(json_t *object, json_t *more);

json_t *string_of_bytes(const char *bytes, size_t length); /* those that are not UTF-8 become U+FFFD */
json_t *string_of_text(const char *text);                  /* likewise */
json_t *string_of_buffer(const struct buffer *buffer);     /* likewise */
json_t *array_of_bytes(const char *bytes, size_t length);

void buffer_add_json(struct buffer *buffer, const json_t *json, size_t flags);
