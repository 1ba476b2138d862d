/* Random changes to an input. */
#pragma once

#include <stdint.h>

#include "base/span.h"

struct mutant {
    char *bytes;
    size_t length, capacity;
    uint64_t chance;
};

size_t below(struct mutant *mutant, size_t bound);

/* Does nothing if there is no room. */
void replace_run(struct mutant *mutant, size_t at, size_t removed, struct span added);

/* Changes one JSON value or member, perhaps for one of the donor's. Nearly any change to bytes would get no further
 * than Jansson. False if there is no JSON. */
bool mutate_json(struct mutant *mutant, struct span donor);

/* That, or a change to bytes. */
void mutate(struct mutant *mutant, struct span donor);
