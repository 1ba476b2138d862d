/* A plan's constants, cut into parcels that are small enough to be tiled in a processor's cache and sent from there. */
#pragma once

#include "tensix/storage.h"

/* The same part of some of one op's stripes, one after another. */
struct parcel {
    uint32_t op;
    uint32_t first_stripe, stripes;
    uint32_t offset, bytes; /* in each stripe */
};

struct parcels {
    const struct plan *plan;
    const struct storage *storage;
    struct parcel *list; /* in the order of the ops; the caller frees it */
    size_t count, largest_bytes;
};

static inline size_t parcel_bytes(const struct parcel *parcel)
{
    return (size_t)parcel->stripes * parcel->bytes;
}

ingot_status parcels_cut(const struct plan *plan, const struct storage *storage, struct parcels *parcels,
                         ingot_error *err);

/* From the plan's tensors. */
void parcels_tilize(const struct parcels *parcels, size_t index, uint8_t *out);
