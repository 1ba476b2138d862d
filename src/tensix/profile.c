/* The times that the cores log in every step, as spans. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "tensix/device.h"

struct reporter {
    struct tensix *tensix;
    span_handler *handle;
    void *context;
    struct job_times *times;
    uint32_t first_cycle; /* of the piece */
    double start, end;    /* of the piece, in the step */
};

static void report_core(struct reporter *r, uint32_t core)
{
    const struct queue *queue = &r->tensix->placement.cores[core].queues[r->tensix->mode];
    double cycle = 1 / r->tensix->card.clock_hz;
    for (uint32_t i = 0; i < queue->count; i++) {
        const struct job_times *times = &r->times[i];
        if (!queue->tasks[i])
            continue;
        struct op_span span = {
            .op = queue->tasks[i]->source,
            .worker = core,
            .start = r->start + MAX((int32_t)(times->start - r->first_cycle), 0) * cycle,
            .end = r->start + MAX((int32_t)(times->end - r->first_cycle), 0) * cycle,
            .waits =
                {[WAIT_WEIGHTS] = times->waited_for_weights * cycle, [WAIT_OPERANDS] = times->waited_for_tiles * cycle},
        };
        span.waits[queue->descriptors[i].op == DO_ATTEND ? WAIT_CACHE : WAIT_OPERANDS] +=
            times->waited_for_bulk * cycle;
        /* A job that is posted early first waits for its operands while the barrier lasts. */
        span.waits[WAIT_OPERANDS] =
            fmax(span.waits[WAIT_OPERANDS] - MAX((int32_t)(times->start - times->posted), 0) * cycle, 0);
        r->end = fmax(r->end, span.end);
        r->handle(r->context, &span);
    }
}

/* All cores' clocks start together, at the chip's reset. A piece starts with the hub's first descriptor. */
static ingot_status report_piece(struct reporter *r, ingot_error *err)
{
    _Static_assert(HUB_CORE == 0, "the hub's times must be read first");
    struct tensix *tensix = r->tensix;
    struct region log = tensix_layout(tensix)->times;
    r->start = r->end;
    for (uint32_t core = 0; core < tensix->cores_used; core++) {
        TRY(card_read(&tensix->card, tensix->card.grid.cores[core], log.address, r->times, log.bytes, err));
        r->first_cycle = core == HUB_CORE ? r->times[0].start : r->first_cycle;
        report_core(r, core);
    }
    return INGOT_OK;
}

ingot_status tensix_profile(struct device *device, const struct step *step, span_handler *handle, void *context,
                            ingot_error *err)
{
    struct tensix *tensix = (struct tensix *)device;
    struct reporter r = {tensix, handle, context,
                         .times = aligned_alloc(_Alignof(struct job_times), tensix_layout(tensix)->times.bytes)};
    ingot_status status = r.times ? INGOT_OK : FAIL_NO_MEMORY(err);
    for (struct step rest = *step; rest.n_rows > 0 && status == INGOT_OK;)
        if ((status = tensix_run_piece(tensix, &rest, err)) == INGOT_OK)
            status = report_piece(&r, err);
    free(r.times);
    return status;
}
