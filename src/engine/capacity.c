/* How much room a session gets: its context, its blocks of cache and its slots of state. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "engine/session.h"

enum { MAX_CONTEXT = 1 << 24, MAX_SEQUENCES = 1 << 12 }; /* so that block numbers stay within 32 bits */

/* Of the memory that the weights leave, what a default context may take. The rest is for activations and padding. */
static const double CACHE_SHARE = 0.75;

/* Of that memory too, what the slots for drafts and snapshots may take; and the most that they ever do. */
static const double OPTIONAL_SHARE = 0.125, MOST_OPTIONAL_BYTES = 1U << 31;
enum { POSITIONS_PER_SLOT = 8 }; /* a short context has little use for them */

static double block_bytes(const ingot_model_info *model)
{
    return (double)model->cache_bytes_per_token * BLOCK_POSITIONS;
}

/* `spare` is the memory that is left by the weights, and by the slots that a session cannot do without. */
static double optional_bytes(const ingot_model_info *model, double spare, uint32_t sequences)
{
    double useful = (double)model->state_bytes * sequences * (MAX_SNAPSHOTS + MAX_DRAFT);
    return fmin(useful, fmin(OPTIONAL_SHARE * spare, MOST_OPTIONAL_BYTES));
}

/* That the cache may take by default, in all. */
static double affordable_blocks(const ingot_model_info *model, double spare, uint32_t sequences)
{
    if (model->cache_bytes_per_token == 0)
        return INFINITY;
    return (CACHE_SHARE * spare - optional_bytes(model, spare, sequences)) / block_bytes(model);
}

static uint32_t default_context(const ingot_model_info *model, double blocks)
{
    blocks = MAX(1, blocks);
    uint32_t fitting = (uint32_t)MIN(blocks, MAX_CONTEXT / (double)BLOCK_POSITIONS) * BLOCK_POSITIONS;
    return MIN(fitting, model->trained_context);
}

ingot_status session_capacity(const ingot_model_info *model, const ingot_device_info *device,
                              const ingot_session_options *options, struct capacity *capacity, ingot_error *err)
{
    uint32_t sequences = MAX(options->sequences, 1);
    if (sequences > MAX_SEQUENCES)
        return FAIL(err, INGOT_BAD_ARGUMENT, "%" PRIu32 " sequences are more than the limit of %d", sequences,
                    MAX_SEQUENCES);
    if (options->context > MAX_CONTEXT)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a context of %" PRIu32 " tokens is more than the limit of %d",
                    options->context, MAX_CONTEXT);

    double state_bytes = (double)model->state_bytes * slots_for(sequences, 0);
    double spare = (double)device->memory_bytes - (double)model->weight_bytes - state_bytes;
    double affordable = affordable_blocks(model, spare, sequences);
    uint32_t context = options->context ? options->context
                                        : default_context(model, affordable / (options->pools_cache ? 1 : sequences));
    if (options->total_tokens)
        context = (uint32_t)MIN(context, options->total_tokens);
    uint32_t blocks_each = DIV_UP(context, BLOCK_POSITIONS), blocks = blocks_each * sequences;
    if (options->pools_cache)
        blocks = (uint32_t)fmax(blocks_each, fmin(blocks, affordable));
    double cache_bytes = blocks * block_bytes(model);
    if (cache_bytes > spare)
        return FAIL(err, INGOT_NO_MEMORY,
                    "the weights need %.0f MiB and a context of %" PRIu32 " needs %.0f MiB, but %s has %.0f MiB free",
                    (double)model->weight_bytes / MEBIBYTE, context, (cache_bytes + state_bytes) / MEBIBYTE,
                    device->name, (double)device->memory_bytes / MEBIBYTE);
    TRY(check_fits_context(options->prompt_tokens, context, err));

    *capacity = (struct capacity){
        .rows = (uint32_t)MIN(device->max_rows, (uint64_t)context * sequences),
        .sequences = MIN(sequences, device->max_rows),
        .context = context,
        .blocks = blocks,
    };
    if (model->state_bytes > 0) {
        double budget = MIN(optional_bytes(model, spare, sequences), (spare - cache_bytes) / 2);
        uint32_t optional = (uint32_t)(budget / ((double)model->state_bytes * sequences));
        capacity->slots = slots_for(sequences, MIN(optional, context / POSITIONS_PER_SLOT));
    }
    return INGOT_OK;
}
