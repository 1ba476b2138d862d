/* Where a call's parameters are tags, their values are bare text, and only the tool's schema tells 12 from "12". */
#pragma once

#include <jansson.h>

#include "buffer.h"

enum { TYPE_STRING = 1, TYPE_NUMBER = 2, TYPE_BOOLEAN = 4, TYPE_NULL = 8, TYPE_ARRAY = 16, TYPE_OBJECT = 32 };

/* The types that the schema of a tool's arguments allows one of them; none if it does not say. */
unsigned parameter_types(const json_t *schema, const char *key, size_t length);

/* Adds the text as JSON: as what it spells, unless a string suits those types better. */
void add_parameter(struct buffer *out, unsigned types, const char *text, size_t length);
