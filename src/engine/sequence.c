/* A sequence's tokens, blocks and states, as it grows and is cut back. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/random.h"
#include "engine/session.h"

ingot_status check_fits_context(uint64_t length, uint32_t context, ingot_error *err)
{
    if (length > context)
        return FAIL(err, INGOT_TOO_LONG, "the prompt has %" PRIu64 " tokens, but the context holds %" PRIu32, length,
                    context);
    return INGOT_OK;
}

ingot_status check_fits_cache(const ingot_session *session, uint64_t blocks, ingot_error *err)
{
    if (blocks > session->pool.n_free)
        return FAIL(err, INGOT_NO_MEMORY, "the sequences together need more than the cache's %" PRIu64 " tokens",
                    session->info.cache_tokens);
    return INGOT_OK;
}

uint32_t sequence_blocks_wanted(const ingot_sequence *sequence, size_t n_tokens)
{
    return (uint32_t)(DIV_UP(sequence->length + n_tokens, BLOCK_POSITIONS) - DIV_UP(sequence->length, BLOCK_POSITIONS));
}

void sequence_append(ingot_sequence *sequence, uint32_t token)
{
    if (sequence->length % BLOCK_POSITIONS == 0)
        sequence->blocks[sequence->length / BLOCK_POSITIONS] = block_pool_take(&sequence->session->pool);
    sequence->tokens[sequence->length++] = token;
}

size_t ingot_sequence_length(const ingot_sequence *sequence)
{
    return sequence->length;
}

/* A sequence cannot end within a block that others hold, since it would then write there. */
static size_t writable_length(const ingot_sequence *sequence, size_t length)
{
    size_t within = length % BLOCK_POSITIONS;
    return within && sequence->session->pool.holders[sequence->blocks[length / BLOCK_POSITIONS]] > 1 ? length - within
                                                                                                     : length;
}

void ingot_sequence_truncate(ingot_sequence *sequence, size_t length)
{
    if (length >= sequence->length)
        return;
    sequence->n_random = (uint32_t)MIN(sequence->n_random, length);
    do {
        length = writable_length(sequence, length);
        if (sequence->session->capacity.slots) {
            uint32_t kept = history_rewind(&sequence->history, (uint32_t)length);
            length = MAX(kept, sequence->n_random);
        }
    } while (length != writable_length(sequence, length));
    for (size_t held = DIV_UP(sequence->length, BLOCK_POSITIONS); held > DIV_UP(length, BLOCK_POSITIONS); held--)
        block_pool_release(&sequence->session->pool, sequence->blocks[held - 1]);
    sequence->length = (uint32_t)length;
}

uint32_t sequence_common_length(const ingot_sequence *sequence, const uint32_t *tokens, size_t n_tokens)
{
    uint32_t common = 0;
    while (common + 1 < n_tokens && common < sequence->length && sequence->tokens[common] == tokens[common])
        common++;
    return common;
}

size_t ingot_sequence_sync(ingot_sequence *sequence, const uint32_t *tokens, size_t n_tokens)
{
    ingot_sequence_truncate(sequence, sequence_common_length(sequence, tokens, n_tokens));
    return sequence->length;
}

/* Every cache gets the same numbers: drawing them costs more than writing them. */
static ingot_status write_random_blocks(const ingot_sequence *sequence, ingot_error *err)
{
    struct device *device = sequence->session->device;
    const struct plan *plan = &sequence->session->model->inner->plan;
    size_t n_keys = BLOCK_POSITIONS;
    for (uint32_t cache = 0; cache < plan->n_caches; cache++)
        n_keys = MAX(n_keys, (size_t)BLOCK_POSITIONS * plan->caches[cache].kv_heads * plan->caches[cache].head_size);
    float *numbers = calloc(2 * n_keys, sizeof *numbers); /* the keys, then the values */
    if (!numbers)
        return FAIL_NO_MEMORY(err);

    ingot_status status = INGOT_OK;
    uint64_t random = 0;
    for (uint32_t block = 0; block < DIV_UP(sequence->length, BLOCK_POSITIONS); block++) {
        for (size_t i = 0; i < 2 * n_keys; i++)
            numbers[i] = (float)(2 * random_fraction(&random) - 1);
        for (uint32_t cache = 0; cache < plan->n_caches && status == INGOT_OK; cache++)
            status =
                device->backend->write_block(device, cache, sequence->blocks[block], numbers, numbers + n_keys, err);
    }
    free(numbers);
    return status;
}

ingot_status ingot_sequence_fill_random(ingot_sequence *sequence, size_t length, ingot_error *err)
{
    TRY(check_fits_context(length, sequence->session->info.context, err));
    ingot_sequence_truncate(sequence, 0);
    TRY(check_fits_cache(sequence->session, sequence_blocks_wanted(sequence, length), err));
    while (sequence->length < length)
        sequence_append(sequence, INGOT_NO_TOKEN); /* so that no prompt is taken to share it */
    sequence->n_random = sequence->length;
    ingot_status status = write_random_blocks(sequence, err);
    if (status != INGOT_OK)
        ingot_sequence_truncate(sequence, 0);
    return status;
}
