/* A request's body, from bytes to JSON, within limits that bound the memory and the stack it can take. */
#pragma once

#include <jansson.h>

#include "fault.h"

enum { MAX_BODY_BYTES = 16 << 20, MAX_BODY_DEPTH = 64, MAX_BODY_VALUES = 1 << 20, MAX_BODY_OBJECTS = 100000 };

/* A header that the request lacks is NULL. */
bool body_check_format(const char *content_type, const char *content_encoding, struct fault *fault);
bool body_check_length(uint64_t length, struct fault *fault);

/* An object, or NULL with a fault. */
json_t *body_parse(const char *bytes, size_t length, struct fault *fault);
