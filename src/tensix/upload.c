#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensix/device.h"
#include "tensix/loader.h"

static void tilize(const struct op *op, const struct stored *stored, uint32_t stripe, void *out)
{
    memset(out, 0, stored->stripe_bytes);
    if (op->kind == OP_MATMUL)
        tilize_matrix(op->weight, stored->encoding, stripe, out);
    else if (op->kind == OP_ROPE)
        tilize_angles(op->rope, stored->stripe_bytes / TILE_ROW_BYTES, stripe, out);
    else
        tilize_table(op->weight, stripe, out);
}

static ingot_status upload_constants(struct tensix *tensix, const struct op *op, const struct stored *stored,
                                     ingot_error *err)
{
    const struct grid *grid = &tensix->card.grid;
    void *tiled = calloc(stored->stripe_bytes + 1, 1);
    ingot_status status = tiled ? INGOT_OK : FAIL_NO_MEMORY(err);
    for (uint32_t stripe = 0; stripe < stored->count && status == INGOT_OK; stripe++) {
        struct dram_place place = stripe_place(stored->stripes, stripe, stored->stripe_bytes, grid->n_banks);
        if (!tensix->timing_only)
            tilize(op, stored, stripe, tiled);
        status = card_write(&tensix->card, grid->banks[place.bank], place.address, tiled, stored->stripe_bytes, err);
    }
    free(tiled);
    return status;
}

static ingot_status upload_core(struct tensix *tensix, uint32_t index, ingot_error *err)
{
    const struct placed_core *core = &tensix->placement.cores[index];
    uint32_t coordinate = tensix->card.grid.cores[index];
    struct core_layout layout = core->layout;
    layout.host_low = (uint32_t)tensix->host.noc_address;
    layout.host_high = (uint32_t)(tensix->host.noc_address >> 32);
    TRY(card_write(&tensix->card, coordinate, L1_LAYOUT, &layout, sizeof layout, err));
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        const struct mode_layout *cut = &layout.modes[mode];
        TRY(card_write(&tensix->card, coordinate, cut->queue, core->queues[mode].descriptors,
                       cut->n_descriptors * sizeof(struct descriptor), err));
        if (index == HUB_CORE)
            TRY(card_write(&tensix->card, coordinate, cut->arrivals, tensix->placement.arrivals[mode],
                           ROUND_UP(cut->n_phases, sizeof(uint32_t)), err));
    }
    return INGOT_OK;
}

static void upload_unit_constants(struct card *card)
{
    struct constants constants = {0};
    for (uint32_t i = 0; i < FACE_SIDE; i++)
        constants.identity[i * FACE_SIDE + i] = bits_of_power_of_two(SHRINK_LOG2);
    memset(constants.minus_eights, 0x88, sizeof constants.minus_eights);
    card_broadcast(card, L1_CONSTANTS, &constants, sizeof constants);
}

/* All that the modes cut up lies after the times. */
static ingot_status load_program(struct tensix *tensix, ingot_error *err)
{
    static const struct mailbox empty;
    const struct core_layout *layout = tensix_layout(tensix);
    struct region writable[] = {{L1_MAILBOX, sizeof empty},
                                {L1_SCRATCH, L1_SCRATCH_BYTES},
                                layout->record,
                                {layout->times.address, L1_BYTES - layout->times.address}};
    card_broadcast(&tensix->card, L1_MAILBOX, &empty, sizeof empty);
    upload_unit_constants(&tensix->card);
    return cores_load(&tensix->card, &resident_program, writable, COUNT_OF(writable), err);
}

ingot_status tensix_upload(struct tensix *tensix, ingot_error *err)
{
    struct card *card = &tensix->card;
    const struct region *results = &tensix_layout(tensix)->results;
    cores_stop(card);
    TRY(card->link->ops->pin(card->link, (size_t)results->address + results->bytes, &tensix->host, err));
    TRY(load_program(tensix, err));
    for (uint32_t op = 0; op < tensix->plan->n_ops; op++)
        TRY(upload_constants(tensix, &tensix->plan->ops[op], &tensix->placement.storage.ops[op], err));
    for (uint32_t core = 0; core < tensix->cores_used; core++)
        TRY(upload_core(tensix, core, err));
    for (uint32_t core = 0; core < tensix->cores_used; core++)
        TRY(core_start(card, &resident_program, card->grid.cores[core], err));
    return INGOT_OK;
}
