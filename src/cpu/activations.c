#include "cpu/activations.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

ingot_status activations_create(struct activations *activations, const struct plan *plan, uint32_t max_rows,
                                ingot_error *err)
{
    activations->plan = plan;
    activations->head_rows = calloc(max_rows, sizeof *activations->head_rows);
    activations->buffers = calloc(plan->n_buffers, sizeof *activations->buffers);
    if (!activations->head_rows || !activations->buffers)
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < plan->n_buffers; i++) {
        struct host_buffer *buffer = &activations->buffers[i];
        buffer->stride =
            spread_stride(ROUND_UP((size_t)plan->buffers[i].width, ROW_PADDING) * sizeof(float)) / sizeof(float);
        buffer->crosses_head = plan_needs_buffer(plan, (int)i, plan->first_head_op);
        TRY(region_reserve(&buffer->memory, max_rows, buffer->stride * sizeof(float), "activations", err));
    }
    return INGOT_OK;
}

void activations_destroy(struct activations *activations)
{
    for (uint32_t i = 0; activations->buffers && i < activations->plan->n_buffers; i++)
        region_release(&activations->buffers[i].memory);
    free(activations->buffers);
    free(activations->head_rows);
}

void activations_begin_step(struct activations *activations, const struct step *step)
{
    activations->body = (struct row_set){step->rows, step->n_rows};
    activations->head = (struct row_set){activations->head_rows, 0};
    for (uint32_t row = 0; row < step->n_rows; row++)
        if (step->rows[row].wants_logits)
            activations->head_rows[activations->head.count++] = step->rows[row];
}

void activations_enter_head(const struct activations *activations)
{
    for (int buffer = 0; buffer < (int)activations->plan->n_buffers; buffer++) {
        if (!activations->buffers[buffer].crosses_head)
            continue;
        for (uint32_t from = 0, to = 0; from < activations->body.count; from++)
            if (activations->body.rows[from].wants_logits)
                memmove(activations_row(activations, buffer, to++), activations_row(activations, buffer, from),
                        activations_width(activations, buffer) * sizeof(float));
    }
}

void activations_return_row(const struct activations *activations, uint32_t row, float *logits)
{
    size_t width = activations_width(activations, activations->plan->logits);
    memcpy(logits + row * width, activations_row(activations, activations->plan->logits, row), width * sizeof(float));
}
