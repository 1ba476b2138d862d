/* The Tensix back end's table. Only opening differs from one link to another. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "tensix/bounds.h"
#include "tensix/device.h"
#include "tensix/fusion.h"
#include "tensix/loader.h"
#include "tensix/tensix.h"

ingot_status tensix_open(const struct backend *backend, struct link *link, struct tensix **opened, ingot_error *err)
{
    struct card card;
    TRY(card_open(link, &card, err));
    struct tensix *tensix = calloc(1, sizeof *tensix);
    if (!tensix) {
        card_close(&card);
        return FAIL_NO_MEMORY(err);
    }
    tensix->card = card;
    tensix->cores_used = card.grid.n_cores;
    tensix->device.backend = backend;
    struct device_info *info = &tensix->device.info;
    (void)snprintf(info->description, sizeof info->description, "Blackhole on %s, %u cores, %u DRAM banks", link->name,
                   card.grid.n_cores, card.grid.n_banks);
    info->max_rows = WIDE_TEAMS * WIDE_STRIPS * STRIP_ROWS;
    info->exact_rows = TILE_SIDE;
    info->max_top_k = MAX_TOP_K;
    info->free_rows = STRIP_ROWS;
    info->memory_bytes = (uint64_t)card.grid.n_banks * BANK_BYTES;
    info->bandwidth = card.grid.n_banks * BANK_BYTES_PER_SECOND;
    info->simulated = link->simulated;
    info->modelled = link->ops->modelled_time;
    *opened = tensix;
    return INGOT_OK;
}

static ingot_status open_on(const struct backend *backend, link_opener *open_link, const struct device_options *options,
                            struct device **device, ingot_error *err)
{
    struct link *link = NULL;
    struct tensix *tensix = NULL;
    TRY(open_link(options, &link, err));
    TRY(tensix_open(backend, link, &tensix, err));
    tensix->timing_only = options->timing_only && tensix->device.info.modelled;
    tensix->threads = options->threads;
    tensix->pack_folder = options->pack_folder;
    ingot_status status = tensix->device.info.simulated ? INGOT_OK : tensix_prove(tensix, err);
    if (status == INGOT_OK)
        *device = &tensix->device;
    else
        backend->close(&tensix->device);
    return status;
}

static uint64_t plan_bytes(const struct plan *plan)
{
    uint64_t bytes = 0;
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if (op->weight)
            bytes += is_product(op) ? tiled_bytes(op->weight) : sizeof(float) * op->weight->rows * op->weight->columns;
        bytes += SPARE_SLOTS * op_state_values(op) * sizeof(float);
    }
    return bytes;
}

static void estimate(const struct device *device, const struct plan *plan, struct footprint *footprint)
{
    (void)device;
    footprint->fixed_bytes = plan_bytes(plan);
}

/* Choosing encodings reads the weights, so a model that cannot run is turned away before that. */
static ingot_status check_plan(const struct device *device, const struct plan *plan, ingot_error *err)
{
    uint64_t bytes = plan_bytes(plan);
    if (bytes > device->info.memory_bytes)
        return FAIL(err, INGOT_NO_MEMORY, "the weights take %.1f GB, and the card has %.1f", (double)bytes / 1e9,
                    (double)device->info.memory_bytes / 1e9);
    return check_bounds(plan, err);
}

static ingot_status load_from(struct tensix *tensix, struct pack *pack, const struct capacity *capacity,
                              ingot_error *err)
{
    TRY(place_plan(tensix->plan, capacity, &tensix->card.grid, tensix->cores_used, pack->encodings, &tensix->placement,
                   err));
    const struct core_layout *layout = tensix_layout(tensix);
    if (layout->modes[WIDE].n_phases > 0)
        tensix->device.info.max_rows = MIN(tensix->device.info.max_rows, most_rows(&layout->crews[WIDE]));
    TRY(pack_cut(pack, tensix->plan, &tensix->placement.storage, err));
    TRY(tensix_upload(tensix, pack, err));
    tensix->device.info.pack = tensix->timing_only && pack->is_bad ? INGOT_PACK_PASSED_OVER : pack_mend(pack);
    return INGOT_OK;
}

static ingot_status load(struct device *device, const struct plan *plan, const struct capacity *capacity,
                         ingot_error *err)
{
    struct tensix *tensix = (struct tensix *)device;
    tensix->plan = plan;
    tensix->first_spare_slot = capacity->slots;
    for (uint32_t i = 0; i < plan->n_ops; i++)
        tensix->has_state |= op_state_values(&plan->ops[i]) > 0;
    TRY(check_plan(device, plan, err));
    struct pack pack;
    ingot_status status = pack_open(plan, tensix->pack_folder, tensix->card.grid.n_banks, tensix->threads,
                                    !tensix->timing_only, &pack, err);
    if (status == INGOT_OK)
        status = load_from(tensix, &pack, capacity, err);
    pack_close(&pack);
    return status;
}

/* The matrices are the same at any capacity. */
static ingot_status fill_pack(struct tensix *tensix, const struct plan *plan, struct pack *pack, ingot_pack_info *info,
                              ingot_error *err)
{
    static const struct capacity least = {.rows = 1, .sequences = 1, .context = 1, .blocks = 1};
    TRY(storage_plan(plan, &least, tensix->card.grid.n_banks, pack->encodings, &tensix->placement.storage, err));
    TRY(pack_cut(pack, plan, &tensix->placement.storage, err));
    return pack_ensure(pack, info, err);
}

static ingot_status pack_plan(struct device *device, const struct plan *plan, ingot_pack_info *info, ingot_error *err)
{
    struct tensix *tensix = (struct tensix *)device;
    TRY(check_plan(device, plan, err));
    struct pack pack;
    ingot_status status =
        pack_open(plan, tensix->pack_folder, tensix->card.grid.n_banks, tensix->threads, true, &pack, err);
    if (status == INGOT_OK)
        status = fill_pack(tensix, plan, &pack, info, err);
    pack_close(&pack);
    return status;
}

static ingot_status write_block(struct device *device, uint32_t cache, uint32_t block, const float *keys,
                                const float *values, ingot_error *err)
{
    struct tensix *tensix = (struct tensix *)device;
    const struct grid *grid = &tensix->card.grid;
    const struct cache_shape *shape = &tensix->placement.storage.caches[cache];
    uint16_t *tiled = malloc(cache_block_bytes(shape));
    ingot_status status = tiled ? INGOT_OK : FAIL_NO_MEMORY(err);
    for (uint32_t kv_head = 0; kv_head < shape->kv_heads && status == INGOT_OK; kv_head++) {
        struct dram_place place = cache_block_place(shape, block, kv_head, grid->n_banks);
        tilize_cache_block(shape, kv_head, keys, values, tiled);
        status =
            card_write(&tensix->card, grid->banks[place.bank], place.address, tiled, cache_block_bytes(shape), err);
    }
    free(tiled);
    return status;
}

void tensix_unload(struct tensix *tensix)
{
    /* The read returns once the stop has landed, and only then may host memory go. */
    struct mailbox mailbox;
    cores_stop(&tensix->card);
    (void)tensix_read_mailbox(tensix, HUB_CORE, &mailbox, NULL);
    placement_free(&tensix->placement);
    *tensix = (struct tensix){tensix->device,
                              tensix->card,
                              tensix->cores_used,
                              .timing_only = tensix->timing_only,
                              .threads = tensix->threads,
                              .pack_folder = tensix->pack_folder};
}

static void close_device(struct device *device)
{
    struct tensix *tensix = (struct tensix *)device;
    if (!tensix)
        return;
    tensix_unload(tensix);
    card_close(&tensix->card);
    free(tensix);
}

static struct modelled_time modelled_time(struct device *device)
{
    struct link *link = ((struct tensix *)device)->card.link;
    return link->ops->modelled_time(link);
}

/* A card's clock follows its load and its temperature. */
static ingot_status profile_card(struct device *device, const struct step *step, span_handler *handle, void *context,
                                 ingot_error *err)
{
    TRY(card_read_telemetry(&((struct tensix *)device)->card, err));
    return tensix_profile(device, step, handle, context, err);
}

/* The table's entries are not told which table they are in. */
#define DEFINE_ENTRIES(link)                                                                                         \
    static ingot_status open_##link(const struct device_options *options, struct device **device, ingot_error *err)  \
    {                                                                                                                \
        return open_on(&link##_backend, link_open_##link, options, device, err);                                     \
    }                                                                                                                \
    static ingot_status examine_##link(const struct device_options *options, finding_handler *handle, void *context, \
                                       ingot_error *err)                                                             \
    {                                                                                                                \
        return tensix_examine(&link##_backend, options, handle, context, err);                                       \
    }

DEFINE_ENTRIES(tt)
DEFINE_ENTRIES(sim)
DEFINE_ENTRIES(ttsim)

#define ON_EVERY_LINK                                                                                           \
    .load = load, .step = tensix_step, .write_block = write_block, .close = close_device, .estimate = estimate, \
    .pack = pack_plan

const struct backend tt_backend = {"tt", open_tt, ON_EVERY_LINK, .examine = examine_tt, .profile = profile_card};
const struct backend sim_backend = {
    "sim", open_sim, ON_EVERY_LINK, .examine = examine_sim, .profile = tensix_profile, .modelled_time = modelled_time};
const struct backend ttsim_backend = {"ttsim", open_ttsim, ON_EVERY_LINK, .examine = examine_ttsim};
