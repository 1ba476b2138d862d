#include "tensix/storage.h"

#include <stdlib.h>

#include "base/error.h"
#include "tensix/fusion.h"
#include "tensix/grid.h"
#include "tensix/protocol/convolution.h"
#include "tensix/protocol/delta_rule.h"

struct planner {
    struct storage *storage;
    uint32_t n_banks;
    uint64_t end;
    uint64_t streamed[MAX_BANKS]; /* bytes of matrices so far */
};

uint32_t idlest_start(const uint64_t *loads, uint32_t places, uint32_t count, uint32_t first, uint32_t step)
{
    uint32_t best = first;
    uint64_t least = UINT64_MAX;
    for (uint32_t start = first; start < places; start += step) {
        uint64_t load = 0;
        for (uint32_t i = 0; i < count % places; i++)
            load += loads[(start + i) % places];
        if (load < least) {
            least = load;
            best = start;
        }
    }
    return best;
}

/* If this overflows, the whole storage is refused afterwards. */
static void reserve(struct planner *p, struct stored *stored, uint32_t width, uint64_t stripe_bytes)
{
    stored->stripes.address = (uint32_t)p->end;
    stored->count = DIV_UP(width, TILE_SIDE);
    stored->stripe_bytes = (uint32_t)stripe_bytes;
    p->end += value_rounds(stored->stripes.first_bank, stored->count, p->n_banks) * stripe_bytes;
}

/* Gives the ops that are joined to this one a common encoding, and returns how many stripes they have together. */
static uint32_t join_matrices(const struct plan *plan, uint32_t index, struct stored *stored)
{
    uint32_t stripes = DIV_UP(plan->ops[index].weight->rows, TILE_SIDE);
    for (uint32_t i = 1; joins_next(plan, index + i - 1) && stored[i].encoding.format == stored->encoding.format; i++) {
        stored->encoding.shift = MIN(stored->encoding.shift, stored[i].encoding.shift);
        stored->joined++;
        stripes += DIV_UP(plan->ops[index + i].weight->rows, TILE_SIDE);
    }
    return stripes;
}

/* A core multiplies the same stripe of a gate and its partner, so they start in the same bank. */
static void place_matrix(struct planner *p, const struct plan *plan, uint32_t index)
{
    struct stored *whole = &p->storage->ops[index];
    /* Experts' gates and their partners have one type, but perhaps only one of them fits bfloat16. */
    if (starts_experts(plan, index))
        whole[0].encoding.format = whole[1].encoding.format = MIN(whole[0].encoding.format, whole[1].encoding.format);
    uint32_t stripes = join_matrices(plan, index, whole);
    uint32_t bytes = stripe_bytes(whole->encoding.format, DIV_UP(plan->ops[index].weight->columns, TILE_SIDE));
    whole->stripes.first_bank = index > 0 && starts_swiglu(plan, index - 1)
                                    ? whole[-1].stripes.first_bank
                                    : idlest_start(p->streamed, p->n_banks, stripes, 0, 1);
    reserve(p, whole, stripes * TILE_SIDE, bytes);
    for (uint32_t stripe = 0; stripe < stripes; stripe++)
        p->streamed[(whole->stripes.first_bank + stripe) % p->n_banks] += bytes;
    for (uint32_t i = 0, first = 0; i <= whole->joined; first += whole[i++].count) {
        struct dram_place place = stripe_place(whole->stripes, first, bytes, p->n_banks);
        whole[i] = (struct stored){{place.address, place.bank},
                                   DIV_UP(plan->ops[index + i].weight->rows, TILE_SIDE),
                                   bytes,
                                   whole->encoding,
                                   .joined = whole[i].joined};
    }
}

static void place_weights(struct planner *p, const struct plan *plan, const struct encoding *encodings)
{
    for (uint32_t i = 0; i < plan->n_ops; i++)
        p->storage->ops[i].encoding = encodings[i];
    for (uint32_t i = 0; i < plan->n_ops; i += 1 + p->storage->ops[i].joined) {
        const struct tensor *weight = plan->ops[i].weight;
        if (is_product(&plan->ops[i]))
            place_matrix(p, plan, i);
        else if (weight)
            reserve(p, &p->storage->ops[i], weight->columns, (uint64_t)weight->rows * TILE_ROW_BYTES);
    }
}

static void place_angles(struct planner *p, const struct plan *plan, uint32_t context)
{
    for (uint32_t i = 0; i < plan->n_ops; i++) {
        const struct rope *rope = plan->ops[i].rope;
        uint32_t first = 0;
        while (plan->ops[first].rope != rope)
            first++;
        if (rope && first == i)
            reserve(p, &p->storage->ops[i], rope->turned, (uint64_t)context * TILE_ROW_BYTES);
        else if (rope)
            p->storage->ops[i].stripes = p->storage->ops[first].stripes;
    }
}

static void place_caches(struct planner *p, const struct plan *plan, uint32_t pool_blocks)
{
    for (uint32_t i = 0; i < plan->n_caches; i++) {
        const struct cache *cache = &plan->caches[i];
        /* Capped so that the count of runs cannot wrap; the cap is itself far more than a card holds. */
        uint32_t blocks = MIN(pool_blocks, INT32_MAX / cache->kv_heads);
        p->storage->caches[i] =
            (struct cache_shape){(uint32_t)p->end, blocks, cache->kv_heads, cache->head_size / TILE_SIDE};
        p->end += cache_bytes(&p->storage->caches[i], p->n_banks);
    }
}

static struct state_shape state_shape_of(const struct op *op)
{
    const struct delta_rule *rule = op->delta_rule;
    if (op->kind == OP_DELTA_RULE)
        return delta_rule_state(rule->value_heads * rule->value_size / TILE_SIDE, rule->key_size / TILE_SIDE);
    return convolution_state(DIV_UP(op->weight->columns, TILE_SIDE), op->weight->rows);
}

static void place_states(struct planner *p, const struct plan *plan, uint32_t slots)
{
    for (uint32_t i = 0; i < plan->n_ops; i++) {
        if (op_state_values(&plan->ops[i]) == 0)
            continue;
        struct state_shape shape = state_shape_of(&plan->ops[i]);
        struct states *states = &p->storage->ops[i].states;
        /* Capped as the blocks are. */
        *states = (struct states){(uint32_t)p->end, MIN((uint64_t)slots + SPARE_SLOTS, INT32_MAX / shape.stripes)};
        p->end += states_bytes(states->slots, shape, p->n_banks);
    }
}

ingot_status storage_plan(const struct plan *plan, const struct capacity *capacity, uint32_t n_banks,
                          const struct encoding *encodings, struct storage *storage, ingot_error *err)
{
    *storage = (struct storage){.ops = calloc(plan->n_ops, sizeof *storage->ops),
                                .caches = calloc(plan->n_caches + 1, sizeof *storage->caches)};
    if (!storage->ops || !storage->caches)
        return FAIL_NO_MEMORY(err);
    struct planner p = {storage, .n_banks = n_banks};
    place_weights(&p, plan, encodings);
    place_angles(&p, plan, capacity->context);
    uint64_t constants = p.end;
    place_caches(&p, plan, capacity->blocks);
    place_states(&p, plan, capacity->slots);
    if (p.end > BANK_BYTES)
        return FAIL(err, INGOT_NO_MEMORY, "the weights need %llu MiB and the cache %llu MiB of a DRAM bank that has %u",
                    (unsigned long long)DIV_UP(constants, MEBIBYTE),
                    (unsigned long long)DIV_UP(p.end - constants, MEBIBYTE), BANK_BYTES / MEBIBYTE);
    storage->constants = (struct region){0, (uint32_t)constants};
    storage->cache_region = (struct region){(uint32_t)constants, (uint32_t)(p.end - constants)};
    return INGOT_OK;
}

void storage_free(struct storage *storage)
{
    free(storage->ops);
    free(storage->caches);
}
