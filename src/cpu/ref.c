/* The back end that runs the specification, one op after another on one thread. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/machine.h"
#include "cpu/cpu.h"
#include "cpu/ref_ops.h"

struct ref_device {
    struct device device;
    struct ref_state state;
};

static struct ref_state *state_of(struct device *device)
{
    return &((struct ref_device *)device)->state;
}

static ingot_status ref_open(const struct device_options *options, struct device **device, ingot_error *err)
{
    (void)options;
    struct ref_device *ref = calloc(1, sizeof *ref);
    if (!ref)
        return FAIL_NO_MEMORY(err);
    ref->device.backend = &ref_backend;
    ref->device.info = (struct device_info){
        .description = "scalar reference ops in fp32",
        .max_rows = 64,
        .exact_rows = 64,
        .free_rows = 1,
        .memory_bytes = machine_free_memory(),
        .is_host = true,
    };
    *device = &ref->device;
    return INGOT_OK;
}

static ingot_status ref_load(struct device *device, const struct plan *plan, const struct capacity *capacity,
                             ingot_error *err)
{
    struct ref_state *state = state_of(device);
    TRY(activations_create(&state->activations, plan, capacity->rows, err));
    if (!(state->caches = calloc(plan->n_caches + 1, sizeof *state->caches)))
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < plan->n_caches; i++) {
        size_t block_bytes = 2 * BLOCK_POSITIONS * ref_cache_width(&plan->caches[i]) * sizeof(float);
        TRY(region_reserve(&state->caches[i], capacity->blocks, block_bytes, "the KV cache", err));
    }
    TRY(states_create(&state->states, plan, capacity->slots, op_state_values, err));
    TRY(region_reserve(&state->carried, state->states.slot_values, sizeof(float), "scratch", err));
    uint32_t longest = capacity->context;
    for (uint32_t i = 0; i < plan->n_buffers; i++)
        longest = MAX(longest, plan->buffers[i].width);
    return region_reserve(&state->scratch, longest, sizeof(float), "scratch", err);
}

/* Reports each op as it ends, if there is anyone to report to. */
struct stopwatch {
    span_handler *handle;
    void *context;
    double start, lap_start; /* the second counts from the first */
};

static void end_lap(struct stopwatch *watch, const struct op *op)
{
    if (!watch->handle)
        return;
    double now = clock_seconds() - watch->start;
    watch->handle(watch->context, &(struct op_span){.op = op, .start = watch->lap_start, .end = now});
    watch->lap_start = now;
}

static void run_ops(struct ref_state *state, uint32_t first, uint32_t end, struct row_set rows, struct stopwatch *watch)
{
    for (uint32_t i = first; i < end && rows.count > 0; i++) {
        const struct op *op = &state->activations.plan->ops[i];
        ref_run_op(state, op, rows);
        end_lap(watch, op);
    }
}

static ingot_status ref_profile(struct device *device, const struct step *step, span_handler *handle, void *context,
                                ingot_error *err)
{
    (void)err;
    struct stopwatch watch = {handle, context, .start = handle ? clock_seconds() : 0};
    struct ref_state *state = state_of(device);
    struct activations *activations = &state->activations;
    const struct plan *plan = activations->plan;
    activations_begin_step(activations, step);
    run_ops(state, 0, plan->first_head_op, activations->body, &watch);
    activations_enter_head(activations);
    run_ops(state, plan->first_head_op, plan->n_ops, activations->head, &watch);
    for (uint32_t row = 0; row < activations->head.count; row++)
        activations_return_row(activations, row, step->logits);
    end_lap(&watch, NULL);
    return INGOT_OK;
}

static ingot_status ref_step(struct device *device, const struct step *step, ingot_error *err)
{
    return ref_profile(device, step, NULL, NULL, err);
}

static ingot_status ref_write_block(struct device *device, uint32_t cache, uint32_t block, const float *keys,
                                    const float *values, ingot_error *err)
{
    (void)err;
    const struct ref_state *state = state_of(device);
    size_t bytes = BLOCK_POSITIONS * ref_cache_width(&state->activations.plan->caches[cache]) * sizeof(float);
    memcpy(ref_cache_block(state, cache, block, KEYS), keys, bytes);
    memcpy(ref_cache_block(state, cache, block, VALUES), values, bytes);
    return INGOT_OK;
}

static void ref_close(struct device *device)
{
    if (!device)
        return;
    struct ref_state *state = state_of(device);
    for (uint32_t i = 0; state->caches && i < state->activations.plan->n_caches; i++)
        region_release(&state->caches[i]);
    free(state->caches);
    states_destroy(&state->states);
    region_release(&state->carried);
    region_release(&state->scratch);
    activations_destroy(&state->activations);
    free(device);
}

static ingot_status ref_bandwidth(struct device *device, double *bytes_per_second, ingot_error *err)
{
    (void)device;
    return cpu_measure_bandwidth(1, bytes_per_second, err);
}

const struct backend ref_backend = {
    "ref",
    ref_open,
    ref_load,
    ref_step,
    ref_write_block,
    ref_close,
    .profile = ref_profile,
    .measure_bandwidth = ref_bandwidth,
};
