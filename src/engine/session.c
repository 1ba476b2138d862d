/* Opening a session, and reserving its room. */
#include "engine/session.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "engine/device.h"

static ingot_status reserve_sequences(ingot_session *session, uint32_t count, ingot_error *err)
{
    session->sequences = calloc(count, sizeof *session->sequences);
    session->feeds = calloc(count, sizeof *session->feeds);
    session->draws = calloc(count, sizeof *session->draws);
    session->fed_answers = calloc(count, sizeof(ingot_answer *));
    if (!session->sequences || !session->feeds || !session->draws || !session->fed_answers)
        return FAIL_NO_MEMORY(err);
    session->info.sequences = count;
    for (ingot_sequence *sequence = session->sequences; sequence < session->sequences + count; sequence++) {
        sequence->session = session;
        sequence->history.slots = &session->slots;
        sequence->tokens = calloc(session->info.context, sizeof *sequence->tokens);
        sequence->blocks = calloc(DIV_UP(session->info.context, BLOCK_POSITIONS), sizeof *sequence->blocks);
        if (!sequence->tokens || !sequence->blocks)
            return FAIL_NO_MEMORY(err);
    }
    return INGOT_OK;
}

static ingot_status reserve_step(ingot_session *session, ingot_error *err)
{
    const struct device_info *device = &session->device->info;
    session->info.max_draft = MIN(MAX_DRAFT, MAX(device->exact_rows, 1) - 1);
    if (session->capacity.slots)
        session->info.max_draft = MIN(session->info.max_draft, session->quota.inner);
    draft_cost_init(&session->draft_cost, device->free_rows);
    size_t drawn_rows = MIN(session->capacity.rows, session->info.sequences * (session->info.max_draft + 1));
    session->rows = calloc(session->capacity.rows, sizeof *session->rows);
    session->logits = calloc(drawn_rows * session->model->info.vocabulary, sizeof *session->logits);
    session->top = calloc(drawn_rows * MAX(device->max_top_k, 1), sizeof *session->top);
    return session->rows && session->logits && session->top ? INGOT_OK : FAIL_NO_MEMORY(err);
}

static ingot_status start(ingot_session *session, const ingot_session_options *options, ingot_error *err)
{
    struct device *device;
    TRY(device_open(&options->device, &device, err));
    session->device = device;
    session->info.device = device_describe(device);
    ingot_model_info loaded = session->model->info;
    struct footprint footprint = {loaded.weight_bytes, loaded.cache_bytes_per_token};
    if (device->backend->estimate)
        device->backend->estimate(device, &session->model->inner->plan, &footprint);
    loaded.weight_bytes = footprint.fixed_bytes;
    loaded.cache_bytes_per_token = footprint.position_bytes;
    struct capacity capacity;
    TRY(session_capacity(&loaded, &session->info.device, options, &capacity, err));
    session->capacity = capacity;
    session->info.context = capacity.context;
    session->info.cache_tokens = (uint64_t)capacity.blocks * BLOCK_POSITIONS;
    const struct model *model = session->model->inner;
    if (model->context_bound && session->info.context > model->max_context)
        return FAIL(err, INGOT_UNSUPPORTED,
                    "this model's %s is not supported, which limits the context to %" PRIu32 " tokens",
                    model->context_bound, model->max_context);

    TRY(reserve_sequences(session, MAX(options->sequences, 1), err));
    TRY(block_pool_init(&session->pool, session->capacity.blocks, err));
    TRY(block_pool_init(&session->slots, session->capacity.slots, err));
    session->quota = slot_quota_of(session->capacity.slots, session->info.sequences);
    TRY(reserve_step(session, err));
    TRY(device->backend->load(device, &session->model->inner->plan, &session->capacity, err));
    session->info.pack = device->info.pack;
    session->info.device.max_rows = device->info.max_rows; /* it may want fewer, now that it knows the plan */
    session->capacity.rows = MIN(session->capacity.rows, device->info.max_rows);
    return INGOT_OK;
}

ingot_status ingot_session_open(const ingot_model *model, const ingot_session_options *options, ingot_session **session,
                                ingot_error *err)
{
    *session = calloc(1, sizeof **session);
    if (!*session)
        return FAIL_NO_MEMORY(err);
    (*session)->model = model;
    ingot_status status = start(*session, options, err);
    if (status != INGOT_OK) {
        ingot_session_close(*session);
        *session = NULL;
    }
    return status;
}

void ingot_session_close(ingot_session *session)
{
    if (!session)
        return;
    device_close(session->device);
    for (uint32_t i = 0; session->sequences && i < session->info.sequences; i++) {
        free(session->sequences[i].tokens);
        free(session->sequences[i].blocks);
    }
    free(session->sequences);
    free(session->feeds);
    free(session->draws);
    free(session->fed_answers);
    free(session->rows);
    free(session->logits);
    free(session->top);
    block_pool_free(&session->pool);
    block_pool_free(&session->slots);
    free(session);
}

const ingot_session_info *ingot_session_describe(const ingot_session *session)
{
    return &session->info;
}

ingot_status ingot_session_bandwidth(const ingot_session *session, double *bytes_per_second, ingot_error *err)
{
    struct device *device = session->device;
    if (device->backend->measure_bandwidth)
        return device->backend->measure_bandwidth(device, bytes_per_second, err);
    *bytes_per_second = device->info.bandwidth;
    return INGOT_OK;
}

ingot_device_time ingot_session_time(const ingot_session *session)
{
    if (!session->device->info.modelled)
        return (ingot_device_time){clock_seconds(), NAN};
    struct modelled_time now = session->device->backend->modelled_time(session->device);
    return (ingot_device_time){now.seconds, now.dram_busy_seconds};
}

ingot_sequence *ingot_session_sequence(ingot_session *session, size_t index)
{
    return index < session->info.sequences ? &session->sequences[index] : NULL;
}
