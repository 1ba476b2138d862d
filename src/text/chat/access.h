/* The parts of a value, as Jinja's sandbox hands them out. A part that is not there is undefined. */
#pragma once

#include "text/chat/value.h"

/* value.name: a method if there is one, or else an item. */
struct value value_attribute(struct run *run, struct value value, struct string name);

/* value[key]: an item if there is one, or else a method. */
struct value value_item(struct run *run, struct value value, struct value key);

/* value[start:stop:step], where each bound may be none or ABSENT. */
struct value value_slice(struct run *run, struct value value, struct value start, struct value stop, struct value step);

/* Where a slice's bound falls in a sequence of that length, when stepping forward. */
size_t slice_bound(struct run *run, struct value bound, size_t length, size_t otherwise);
