/* A pack: a model's matrices, tiled, in a file of the user's cache.
 *
 * It is a run of records: each op's encoding, then each of the matmuls' parcels. After every record comes a seal, a
 * hash of its bytes and of all that they were made from. So there is no header to trust: whatever is stale, damaged or
 * misplaced fails its seal. Tables are left out, since widening them from the model is faster than reading them. */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "tensix/parcels.h"

struct pack {
    char path[PATH_MAX]; /* empty if the plan can have none */
    int descriptor;      /* negative unless its encodings were good */
    uint64_t key;        /* of the source, the layout and the banks */
    uint32_t threads;
    atomic_bool is_bad;         /* there is a file, and some of it could not be used */
    struct encoding *encodings; /* for each op: the pack's, or else chosen from the weights */
    struct parcels parcels;
    uint64_t *offsets; /* of each parcel's record, and then of the end */
};

/* Finds the encodings, with or without a file. `folder` may be NULL. Close the pack also on failure. */
ingot_status pack_open(const struct plan *plan, const char *folder, uint32_t n_banks, uint32_t threads,
                       bool values_matter, struct pack *pack, ingot_error *err);
void pack_close(struct pack *pack);

/* Before any of the rest, with storage that was planned from those encodings. */
ingot_status pack_cut(struct pack *pack, const struct plan *plan, const struct storage *storage, ingot_error *err);

/* From the file if it has the parcel whole, or else from the plan's tensors. Any threads may call it at once. */
void pack_fetch(struct pack *pack, size_t index, uint8_t *out);

/* After a load: replaces the file if it was bad and can be replaced now. */
ingot_pack_use pack_mend(struct pack *pack);

/* Writes the file, unless all of it is good. */
ingot_status pack_ensure(struct pack *pack, ingot_pack_info *info, ingot_error *err);
