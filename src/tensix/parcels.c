#include "tensix/parcels.h"

#include <stdlib.h>

#include "base/error.h"
#include "tensix/fusion.h"

enum {
    PARCEL_BYTES = 256 << 10,
    TABLE_STRIPES = K_BLOCK / TILE_SIDE, /* whole blocks of any type, and no two stripes behind one bank's window */
};

/* The shape of an op's parcels, but for its last ones. */
static struct parcel full_parcel(const struct op *op, const struct stored *stored)
{
    if (is_product(op) || op->kind == OP_ROPE)
        return (struct parcel){.stripes = MAX(PARCEL_BYTES / stored->stripe_bytes, 1), .bytes = stored->stripe_bytes};
    return (struct parcel){.stripes = TABLE_STRIPES, .bytes = PARCEL_BYTES / TABLE_STRIPES};
}

/* Only counts them while there is no list. */
static void cut_op(struct parcels *parcels, uint32_t op)
{
    const struct stored *stored = &parcels->storage->ops[op];
    if (stored->count == 0)
        return;
    struct parcel full = full_parcel(&parcels->plan->ops[op], stored);
    for (uint32_t stripe = 0; stripe < stored->count; stripe += full.stripes) {
        for (uint32_t offset = 0; offset < stored->stripe_bytes; offset += full.bytes, parcels->count++) {
            struct parcel parcel = {op, stripe, MIN(stored->count - stripe, full.stripes), offset,
                                    MIN(stored->stripe_bytes - offset, full.bytes)};
            parcels->largest_bytes = MAX(parcels->largest_bytes, parcel_bytes(&parcel));
            if (parcels->list)
                parcels->list[parcels->count] = parcel;
        }
    }
}

static void cut_ops(struct parcels *parcels)
{
    parcels->count = 0;
    for (uint32_t op = 0; op < parcels->plan->n_ops; op++)
        cut_op(parcels, op);
}

ingot_status parcels_cut(const struct plan *plan, const struct storage *storage, struct parcels *parcels,
                         ingot_error *err)
{
    *parcels = (struct parcels){.plan = plan, .storage = storage};
    cut_ops(parcels);
    if (!(parcels->list = calloc(parcels->count + 1, sizeof *parcels->list)))
        return FAIL_NO_MEMORY(err);
    cut_ops(parcels);
    return INGOT_OK;
}

void parcels_tilize(const struct parcels *parcels, size_t index, uint8_t *out)
{
    const struct parcel *parcel = &parcels->list[index];
    const struct op *op = &parcels->plan->ops[parcel->op];
    uint32_t rows = parcel->bytes / TILE_ROW_BYTES;
    if (!is_product(op) && op->kind != OP_ROPE) {
        tilize_table(op->weight, parcel->first_stripe, parcel->offset / TILE_ROW_BYTES, rows, (float *)out);
        return;
    }
    for (uint32_t i = 0; i < parcel->stripes; i++, out += parcel->bytes) {
        if (is_product(op))
            tilize_matrix(op->weight, parcels->storage->ops[parcel->op].encoding, parcel->first_stripe + i, out);
        else
            tilize_angles(op->rope, rows, parcel->first_stripe + i, (float *)out);
    }
}
