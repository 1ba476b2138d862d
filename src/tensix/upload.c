#include <stdlib.h>

#include "base/error.h"
#include "tensix/device.h"
#include "tensix/loader.h"
#include "tensix/protocol/embed.h"

static void tilize(const struct origin *origin, uint32_t context, void *out)
{
    const struct task *task = origin->task;
    if (task->op == DO_MATMUL)
        tilize_matmul(task->source->weight, task->encoding, origin->columns, out);
    else if (task->op == DO_EMBED && task->variant == KEY_POSITION)
        tilize_angles(task->source->rope, context, origin->columns, out);
    else
        tilize_table(task->source->weight, origin->columns, out);
}

static ingot_status upload_constants(struct tensix *tensix, uint32_t core, uint32_t context, ingot_error *err)
{
    const struct grid *grid = &tensix->card.grid;
    const struct queue *queue = &tensix->placement.queues[core];
    for (const struct origin *origin = queue->origins; origin < queue->origins + queue->count; origin++) {
        if (origin->constants.bytes == 0)
            continue;
        void *tiled = calloc(origin->constants.bytes, 1);
        if (!tiled)
            return FAIL_NO_MEMORY(err);
        if (!tensix->timing_only)
            tilize(origin, context, tiled);
        ingot_status status = card_write(&tensix->card, grid->banks[core % grid->n_banks], origin->constants.address,
                                         tiled, origin->constants.bytes, err);
        free(tiled);
        TRY(status);
    }
    return INGOT_OK;
}

static ingot_status upload_queue(struct tensix *tensix, uint32_t core, ingot_error *err)
{
    const struct queue *queue = &tensix->placement.queues[core];
    struct core_layout layout = tensix->placement.layout;
    layout.self = core;
    layout.n_descriptors = queue->count;
    layout.host_low = (uint32_t)tensix->host.noc_address;
    layout.host_high = (uint32_t)(tensix->host.noc_address >> 32);
    TRY(card_write(&tensix->card, layout.cores[core], L1_LAYOUT, &layout, sizeof layout, err));
    return card_write(&tensix->card, layout.cores[core], layout.queue, queue->descriptors,
                      queue->count * sizeof(struct descriptor), err);
}

static ingot_status load_program(struct tensix *tensix, ingot_error *err)
{
    const struct core_layout *layout = &tensix->placement.layout;
    struct region writable[RING_COUNT + 5] = {[RING_COUNT] = {L1_MAILBOX, sizeof(struct mailbox)},
                                              {L1_SCRATCH, L1_SCRATCH_BYTES},
                                              layout->record,
                                              layout->values,
                                              layout->times};
    for (size_t i = 0; i < RING_COUNT; i++)
        writable[i] = (struct region){layout->rings[i].address, layout->rings[i].pages * layout->rings[i].page_bytes};
    return cores_load(&tensix->card, &resident_program, writable, COUNT_OF(writable), err);
}

ingot_status tensix_upload(struct tensix *tensix, uint32_t context, ingot_error *err)
{
    struct card *card = &tensix->card;
    const struct region *logits = &tensix->placement.layout.logits;
    cores_stop(card);
    TRY(card->link->ops->pin(card->link, (size_t)logits->address + logits->bytes, &tensix->host, err));
    TRY(load_program(tensix, err));

    static const uint8_t zeros[L1_ZEROS + L1_ZEROS_BYTES - L1_MAILBOX];
    card_broadcast(card, L1_MAILBOX, zeros, sizeof zeros);
    for (uint32_t core = 0; core < tensix->cores_used; core++) {
        TRY(upload_constants(tensix, core, context, err));
        TRY(upload_queue(tensix, core, err));
    }
    /* A core with nothing to do stays in reset. */
    for (uint32_t core = 0; core < tensix->cores_used; core++)
        if (tensix->placement.queues[core].count > 0)
            TRY(core_start(card, &resident_program, card->grid.cores[core], err));
    return INGOT_OK;
}
