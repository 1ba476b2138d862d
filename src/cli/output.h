/* Results on stdout. */
#pragma once

#include <jansson.h>

#include "ingot.h"

/* Fails if anything printed so far could not be written. */
ingot_status output_flush(ingot_error *err);

/* Whether a flush found the pipe closed, which ends a command but is no fault of it. */
bool output_reader_left(void);

/* Prints `object` on one line, and releases it. NULL is taken for a failed allocation. */
ingot_status output_json(json_t *object, ingot_error *err);

/* A figure that was not measured is NaN in the program, and null in JSON. */
json_t *json_figure(double value);
