#include "model/quantise.h"

#include <strings.h>

#include "base/conveyor.h"
#include "base/error.h"
#include "format/tensor_table.h"

enum { SLICES = 64 /* of each matrix, for threads to share */, VALUES_AT_ONCE = 1024 };

ingot_status quantised_type_named(const char *name, enum weight_type *type, ingot_error *err)
{
    static const enum weight_type offered[] = {WEIGHT_Q8_0, WEIGHT_Q4_0};
    for (size_t i = 0; name && i < COUNT_OF(offered); i++)
        if (strcasecmp(name, weight_traits[offered[i]].name) == 0) {
            *type = offered[i];
            return INGOT_OK;
        }
    return FAIL(err, INGOT_BAD_ARGUMENT, "weights can be quantised to q8_0 or q4_0, not \"%s\"", name ? name : "");
}

/* ---- Which weights ---- */

/* A router, and the projections that open and close gates: an error there changes much, and they weigh next to
 * nothing. They are known by the first op that reads their result, past any bias. */
static bool steers(const struct plan *plan, const struct op *matmul)
{
    int result = matmul->out;
    for (const struct op *op = matmul + 1; op < plan->ops + plan->n_ops; op++)
        for (uint32_t i = 0; i < op_inputs(op->kind); i++) {
            if (op->in[i] != result)
                continue;
            if (op->kind != OP_BIAS)
                return op->kind == OP_ROUTE || (op->kind == OP_DELTA_RULE && i > 0);
            result = op->out;
        }
    return false;
}

static bool is_to_be_quantised(const struct plan *plan, const struct op *op)
{
    const struct tensor *weight = op->weight;
    if (weight_traits[weight->type].block_values > 1 || weight->rows == 1 || weight->columns % QUANT_BLOCK != 0)
        return false;
    if (op->kind == OP_MATMUL)
        return !steers(plan, op);
    return op->kind == OP_EMBED || op_uses_experts(op);
}

/* Each of the plan's weights, once: the embedding may be the output matrix too. */
struct weights {
    const struct tensor **stored;
    struct tensor *held; /* what the plan is to use in its place */
    size_t count;
};

static size_t index_of(const struct weights *weights, const struct tensor *stored)
{
    size_t index = 0;
    while (index < weights->count && weights->stored[index] != stored)
        index++;
    return index;
}

static bool is_changed(const struct weights *weights, size_t index)
{
    return weights->held[index].type != weights->stored[index]->type;
}

/* Returns the bytes that the copies will take. */
static uint64_t list_weights(const struct plan *plan, enum weight_type type, struct weights *weights)
{
    uint64_t bytes = 0;
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if (!op->weight || index_of(weights, op->weight) < weights->count)
            continue;
        struct tensor held = *op->weight;
        if (is_to_be_quantised(plan, op)) {
            held = (struct tensor){held.name, type, held.rows, held.columns, .data = NULL};
            bytes += tensor_bytes(&held);
        }
        weights->stored[weights->count] = op->weight;
        weights->held[weights->count++] = held;
    }
    return bytes;
}

/* ---- Quantising ---- */

static void quantise_row(const struct tensor *from, const struct tensor *to, uint32_t row)
{
    const struct weight_traits *source = &weight_traits[from->type], *target = &weight_traits[to->type];
    const uint8_t *in = tensor_row(from, row);
    uint8_t *out = (uint8_t *)tensor_row(to, row);
    for (size_t first = 0; first < from->columns; first += VALUES_AT_ONCE) {
        float values[VALUES_AT_ONCE];
        size_t count = MIN(from->columns - first, VALUES_AT_ONCE);
        source->to_float(in + first * source->block_bytes, values, count);
        target->from_float(values, out + first / target->block_values * target->block_bytes, count);
    }
}

static void quantise_slice(void *context, size_t index, void *slot)
{
    (void)slot;
    const struct weights *weights = context;
    const size_t which = index / SLICES, slice = index % SLICES, rows = weights->held[which].rows;
    if (is_changed(weights, which))
        for (size_t row = rows * slice / SLICES; row < rows * (slice + 1) / SLICES; row++)
            quantise_row(weights->stored[which], &weights->held[which], (uint32_t)row);
}

static ingot_status make_copies(struct arena *arena, struct weights *weights, uint32_t threads, ingot_error *err)
{
    for (size_t i = 0; i < weights->count; i++)
        if (is_changed(weights, i) && !(weights->held[i].data = arena_alloc(arena, tensor_bytes(&weights->held[i]), 1)))
            return FAIL_NO_MEMORY(err);
    return conveyor_run(&(struct conveyor){weights->count * SLICES, .make = quantise_slice, .context = weights},
                        threads, err);
}

ingot_status quantise_matrices(struct arena *arena, struct model *model, struct quantising how, ingot_error *err)
{
    struct plan *plan = &model->plan;
    const char *type_name = weight_traits[how.type].name;
    struct weights weights = {arena_alloc(arena, plan->n_ops, sizeof(const struct tensor *)),
                              arena_alloc(arena, plan->n_ops, sizeof *weights.held), 0};
    struct tensor_table listed = {.tensors = arena_alloc(arena, plan->n_ops, sizeof *listed.tensors)};
    const char *origin = arena_format(arena, "%s as %s", plan->origin, type_name); /* which names a pack of its own */
    if (!weights.stored || !weights.held || !listed.tensors || !origin)
        return FAIL_NO_MEMORY(err);
    uint64_t bytes = list_weights(plan, how.type, &weights);
    if (bytes == 0)
        return INGOT_OK;
    if (bytes > how.free_memory)
        return FAIL(err, INGOT_NO_MEMORY, "in %s the matrices need %ju MiB, and %ju MiB of memory is free", type_name,
                    (uintmax_t)DIV_UP(bytes, MEBIBYTE), (uintmax_t)(how.free_memory / MEBIBYTE));
    TRY(make_copies(arena, &weights, how.threads, err));

    for (struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++)
        if (op->weight)
            op->weight = &weights.held[index_of(&weights, op->weight)];
    plan->origin = origin;
    model->tensors = memcpy(listed.tensors, weights.held, weights.count * sizeof *weights.held);
    model->n_tensors = listed.count = weights.count;
    return tensor_table_sort(&listed, origin, err);
}
