#include "cuda/storage.h"

#include <stdlib.h>

#include "base/error.h"
#include "cuda/fusion.h"

_Static_assert((int)CACHE_POSITIONS == BLOCK_POSITIONS && NO_STATE == NO_SLOT, "the kernel counts as the engine does");

void *storage_take(struct storage *storage, size_t bytes)
{
    storage->needed_bytes += bytes;
    if (storage->status != INGOT_OK || bytes == 0)
        return NULL;
    void **grown = arena_grow(&storage->arena, storage->allocations, storage->n_allocations, sizeof *grown);
    if (!grown) {
        storage->status = FAIL_NO_MEMORY(storage->err);
        return NULL;
    }
    storage->allocations = grown;
    storage->status = gpu_allocate(storage->gpu, bytes, &grown[storage->n_allocations], storage->err);
    return grown[storage->n_allocations++];
}

static uint32_t padded_size(uint32_t head_size)
{
    return head_size <= 64 ? 64 : head_size <= 128 ? 128 : MOST_HEAD_SIZE;
}

static void take_buffers(struct storage *storage, const struct capacity *capacity)
{
    const struct plan *plan = storage->plan;
    const struct op *head = plan->ops + head_start(plan);
    for (int buffer = 0; buffer < (int)plan->n_buffers; buffer++) {
        size_t rows = MIN(capacity->rows, NARROW_ROWS), width = plan->buffers[buffer].width;
        bool holds_route = false;
        for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
            rows = op < head && op_touches(op, buffer) ? capacity->rows : rows;
            holds_route |= op->kind == OP_ROUTE && op->out == buffer;
        }
        storage->buffers[buffer] = storage_take(storage, rows * width * sizeof(float));
        storage->companies[buffer] = storage_take(storage, holds_route * rows * width / 2 * sizeof(struct company));
        storage->route_arrivals[buffer] = storage_take(storage, holds_route * sizeof(uint32_t));
    }
}

static void take_caches(struct storage *storage, const struct capacity *capacity)
{
    const struct plan *plan = storage->plan;
    for (uint32_t i = 0; i < plan->n_caches; i++) {
        struct heads *cache = &storage->caches[i];
        *cache = (struct heads){.size = plan->caches[i].head_size, .kv_heads = plan->caches[i].kv_heads};
        cache->padded_size = padded_size(cache->size);
        cache->keys = storage_take(storage, cache_start(cache, capacity->blocks, 0) * sizeof(uint16_t));
        cache->values = storage_take(storage, cache_start(cache, capacity->blocks, 0) * sizeof(uint16_t));
    }
    for (uint32_t i = 0; i < plan->n_ops; i++)
        storage->slot_values += op_state_values(&plan->ops[i]);
    storage->states = storage_take(storage, capacity->slots * storage->slot_values * sizeof(float));
}

static void take_scratch(struct storage *storage, const struct capacity *capacity)
{
    const struct plan *plan = storage->plan;
    const struct op *wide_end = plan->ops + (capacity->rows > EXACT_ROWS ? head_start(plan) : 0);
    size_t inputs = 0, expanded = 0, expert_values = 0, heads = 0, partial_values = 0;
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if (op->kind == OP_MATMUL && op < wide_end) {
            size_t padded = ROUND_UP(op->weight->columns, STRIP_INPUTS);
            inputs = MAX(inputs, padded);
            if (op->weight->type != WEIGHT_BF16)
                expanded = MAX(expanded, ROUND_UP(op->weight->rows, TILE_OUTPUTS) * padded);
        } else if (op->kind == OP_FROM_EXPERTS) {
            expert_values = MAX(expert_values, (size_t)op->routing->used * plan->buffers[op->out].width);
        } else if (op->kind == OP_ATTENTION) {
            const struct heads *cache = &storage->caches[op->cache];
            heads = MAX(heads, plan->buffers[op->out].width / cache->size);
            partial_values = MAX(partial_values, MOST_SPLITS * (cache->padded_size + PARTIAL_EXTRA));
        }
    }
    size_t narrow_rows = MIN(MIN(capacity->rows, NARROW_ROWS), (size_t)capacity->sequences * EXACT_ROWS);
    size_t first_kept = DIV_UP(plan_logits_width(plan), SIFTED_KEYS) * MOST_TOP_K;
    storage->rounded = storage_take(storage, ROUND_UP(capacity->rows, WIDE_TILE_ROWS) * inputs * sizeof(uint16_t));
    for (size_t i = 0; i < EXPANDED_COPIES; i++)
        storage->expanded[i] = storage_take(storage, expanded * sizeof(uint16_t));
    storage->expert_rows = storage_take(storage, capacity->rows * expert_values * sizeof(float));
    storage->partials = storage_take(storage, narrow_rows * heads * partial_values * sizeof(float));
    storage->query_arrivals = storage_take(storage, narrow_rows * heads * sizeof(uint32_t));
    for (size_t i = 0; i < COUNT_OF(storage->sifted); i++)
        storage->sifted[i] = storage_take(storage, NARROW_ROWS * first_kept * sizeof(uint64_t));
}

/* False if the host is out of memory. */
static bool take_all(struct storage *storage, const struct capacity *capacity)
{
    const struct plan *plan = storage->plan;
    storage->weights.offsets = arena_alloc(&storage->arena, plan->n_ops, sizeof(size_t));
    storage->buffers = arena_alloc(&storage->arena, plan->n_buffers, sizeof(float *));
    storage->companies = arena_alloc(&storage->arena, plan->n_buffers, sizeof(struct company *));
    storage->route_arrivals = arena_alloc(&storage->arena, plan->n_buffers, sizeof(uint32_t *));
    storage->caches = arena_alloc(&storage->arena, plan->n_caches + 1, sizeof(struct heads));
    if (!storage->weights.offsets || !storage->buffers || !storage->companies || !storage->route_arrivals ||
        !storage->caches)
        return false;
    weights_lay_out(plan, &storage->weights);
    storage->weights.memory = storage_take(storage, storage->weights.bytes);
    take_buffers(storage, capacity);
    take_caches(storage, capacity);
    take_scratch(storage, capacity);
    return true;
}

ingot_status storage_create(struct storage *storage, const struct gpu *gpu, const struct plan *plan,
                            const struct capacity *capacity, ingot_error *err)
{
    *storage = (struct storage){plan, gpu, .err = err};
    return take_all(storage, capacity) ? storage_check(storage, err) : FAIL_NO_MEMORY(err);
}

size_t storage_bytes(const struct plan *plan, const struct capacity *capacity)
{
    struct storage counter = {plan, .status = INGOT_NO_MEMORY};
    size_t bytes = take_all(&counter, capacity) ? counter.needed_bytes : 0;
    storage_destroy(&counter);
    return bytes;
}

ingot_status storage_check(const struct storage *storage, ingot_error *err)
{
    const struct gpu_info *gpu = gpu_describe(storage->gpu);
    if (storage->status != INGOT_NO_MEMORY)
        return storage->status;
    return FAIL(err, INGOT_NO_MEMORY, "the weights, cache and scratch need %zu MiB, but %s had %zu MiB free",
                DIV_UP(storage->needed_bytes, 1 << 20), gpu->name, gpu->free_bytes >> 20);
}

void storage_destroy(struct storage *storage)
{
    for (size_t i = 0; i < storage->n_allocations; i++)
        gpu_free(storage->gpu, storage->allocations[i]);
    arena_free(&storage->arena);
}

ingot_status storage_write_block(const struct storage *storage, uint32_t cache, uint32_t block, const float *keys,
                                 const float *values, ingot_error *err)
{
    const struct heads *heads = &storage->caches[cache];
    size_t count = cache_start(heads, 1, 0), start = cache_start(heads, block, 0), bytes = count * sizeof(uint16_t);
    uint16_t *halves = calloc(2, bytes);
    if (!halves)
        return FAIL_NO_MEMORY(err);
    for (uint32_t position = 0; position < BLOCK_POSITIONS; position++)
        for (uint32_t head = 0; head < heads->kv_heads; head++)
            for (uint32_t i = 0; i < heads->size; i++) {
                halves[cache_start(heads, 0, head) + key_index(heads, position, i)] = f16_of_float(*keys++);
                halves[cache_start(heads, 1, head) + value_index(position, i)] = f16_of_float(*values++);
            }
    ingot_status status = gpu_write(storage->gpu, heads->keys + start, halves, bytes, err);
    if (status == INGOT_OK)
        status = gpu_write(storage->gpu, heads->values + start, halves + count, bytes, err);
    free(halves);
    return status;
}
