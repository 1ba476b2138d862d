/* The times that the cores log in every step, as spans. */
#include <stdlib.h>

#include "base/error.h"
#include "tensix/device.h"

static void report_core(const struct tensix *tensix, uint32_t core, const struct job_times *times, uint32_t step_start,
                        span_handler *handle, void *context)
{
    const struct queue *queue = &tensix->placement.queues[core];
    double cycle = 1 / tensix->card.clock_hz;
    for (uint32_t i = 0; i < queue->count; i++) {
        if (!queue->origins[i].task)
            continue;
        struct span span = {
            .op = queue->origins[i].task->source,
            .worker = core,
            .start = (times[i].start - step_start) * cycle,
            .end = (times[i].end - step_start) * cycle,
            .waits = {[WAIT_WEIGHTS] = times[i].waited[RING_WEIGHTS] * cycle,
                      [WAIT_OPERANDS] = times[i].waited[RING_OPERANDS] * cycle,
                      [WAIT_CACHE] = times[i].waited[RING_CACHE] * cycle},
        };
        handle(context, &span);
    }
}

/* All cores' clocks start together, at the chip's reset. The hub's first descriptor ends as it has the step record. */
ingot_status tensix_profile(struct device *device, const struct step *step, span_handler *handle, void *context,
                            ingot_error *err)
{
    _Static_assert(HUB_CORE == 0, "the hub's times must be read first");
    struct tensix *tensix = (struct tensix *)device;
    TRY(tensix_step(device, step, err));
    struct region log = tensix->placement.layout.times;
    struct job_times *times = aligned_alloc(_Alignof(struct job_times), log.bytes);
    ingot_status status = times ? INGOT_OK : FAIL_NO_MEMORY(err);
    uint32_t step_start = 0;
    for (uint32_t core = 0; core < tensix->cores_used && status == INGOT_OK; core++) {
        status = card_read(&tensix->card, tensix->card.grid.cores[core], log.address, times, log.bytes, err);
        step_start = core == HUB_CORE ? times[0].end : step_start;
        if (status == INGOT_OK)
            report_core(tensix, core, times, step_start, handle, context);
    }
    free(times);
    return status;
}
