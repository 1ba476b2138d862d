/* Putting a placed plan on the card, and starting it. */
#include <string.h>

#include "base/conveyor.h"
#include "base/error.h"
#include "tensix/device.h"
#include "tensix/loader.h"
#include "tensix/tensix.h"

struct upload {
    struct tensix *tensix;
    struct pack *pack;
};

/* Where only time matters the same writes are made, so that it comes out the same. */
static void fetch_parcel(void *context, size_t index, void *slot)
{
    const struct upload *upload = context;
    if (upload->tensix->timing_only)
        memset(slot, 0, parcel_bytes(&upload->pack->parcels.list[index]));
    else
        pack_fetch(upload->pack, index, slot);
}

static ingot_status send_parcel(void *context, size_t index, const void *slot, ingot_error *err)
{
    const struct upload *upload = context;
    struct card *card = &upload->tensix->card;
    const struct parcel *parcel = &upload->pack->parcels.list[index];
    const struct stored *stored = &upload->tensix->placement.storage.ops[parcel->op];
    for (size_t i = 0; i < parcel->stripes; i++) {
        struct dram_place place =
            stripe_place(stored->stripes, parcel->first_stripe + i, stored->stripe_bytes, card->grid.n_banks);
        TRY(card_write(card, card->grid.banks[place.bank], place.address + parcel->offset,
                       (const uint8_t *)slot + i * parcel->bytes, parcel->bytes, err));
    }
    return INGOT_OK;
}

static ingot_status upload_constants(struct tensix *tensix, struct pack *pack, ingot_error *err)
{
    struct upload upload = {tensix, pack};
    struct conveyor parcels = {pack->parcels.count, pack->parcels.largest_bytes, fetch_parcel, send_parcel, &upload};
    return conveyor_run(&parcels, tensix->threads, err);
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

ingot_status tensix_upload(struct tensix *tensix, struct pack *pack, ingot_error *err)
{
    struct card *card = &tensix->card;
    const struct region *results = &tensix_layout(tensix)->results;
    cores_stop(card);
    TRY(card->link->ops->pin(card->link, (size_t)results->address + results->bytes, &tensix->host, err));
    TRY(load_program(tensix, err));
    TRY(upload_constants(tensix, pack, err));
    for (uint32_t core = 0; core < tensix->cores_used; core++)
        TRY(upload_core(tensix, core, err));
    for (uint32_t core = 0; core < tensix->cores_used; core++)
        TRY(core_start(card, &resident_program, card->grid.cores[core], err));
    return INGOT_OK;
}
