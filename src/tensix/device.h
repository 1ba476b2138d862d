/* A card with a plan on it. */
#pragma once

#include "tensix/card.h"
#include "tensix/pack.h"
#include "tensix/placement.h"

struct tensix {
    struct device device;
    struct card card;
    uint32_t cores_used; /* the whole grid, unless it is lowered before the load */
    bool timing_only;    /* on a simulator that computes nothing, so the weights need no tiling */
    uint32_t threads;    /* of the host, for loading */
    const char *pack_folder;
    const struct plan *plan;
    struct placement placement;
    struct pinned host;
    uint32_t released;  /* phases since the cores started */
    enum mode mode;     /* of the last step */
    bool fetches_ahead; /* the cores are fetching the weights of another step in that mode */
    bool has_state;     /* the plan has */
    bool cut_a_run;     /* the last piece ended within a sequence's rows, */
    uint32_t last_slot; /* and left its state here */
    uint32_t first_spare_slot;
    bool hung;
};

/* The hub's, for what is the same on every core. */
static inline const struct core_layout *tensix_layout(const struct tensix *tensix)
{
    return &tensix->placement.cores[HUB_CORE].layout;
}

static inline struct step_record *tensix_record(const struct tensix *tensix)
{
    return (struct step_record *)(tensix->host.memory + HOST_RECORD);
}

/* backend.c: takes the link over, also on failure. */
ingot_status tensix_open(const struct backend *backend, struct link *link, struct tensix **opened, ingot_error *err);

/* Stops the cores, and forgets the plan so that another can be loaded. */
void tensix_unload(struct tensix *tensix);

/* upload.c: puts the weights, the program and each core's queue on the card, and starts the cores. */
ingot_status tensix_upload(struct tensix *tensix, struct pack *pack, ingot_error *err);

/* step.c */
ingot_status tensix_step(struct device *device, const struct step *step, ingot_error *err);

/* Runs the first rows of `rest` that go in one record, and leaves it with the others. */
ingot_status tensix_run_piece(struct tensix *tensix, struct step *rest, ingot_error *err);

/* Into host memory. Returns its size. */
uint32_t tensix_write_record(struct tensix *tensix, const struct step *piece);

/* doorbell.c */
ingot_status tensix_run_record(struct tensix *tensix, uint32_t record_bytes, ingot_error *err);
ingot_status tensix_read_mailbox(struct tensix *tensix, uint32_t core, struct mailbox *mailbox, ingot_error *err);
const char *tensix_descriptor_name(const struct queue *queue, uint32_t index);

/* hang.c: always a failure. */
ingot_status tensix_report_hang(struct tensix *tensix, ingot_error *err);

/* examine.c: the known-answer test alone, on a device with no plan; and every stage. */
ingot_status tensix_prove(struct tensix *tensix, ingot_error *err);
ingot_status tensix_examine(const struct backend *backend, const struct device_options *options,
                            finding_handler *handle, void *context, ingot_error *err);

/* profile.c */
ingot_status tensix_profile(struct device *device, const struct step *step, span_handler *handle, void *context,
                            ingot_error *err);
