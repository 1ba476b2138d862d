/* Host memory that the cores can reach: one run of addresses for them and for us, with or without an IOMMU. */
#pragma once

#include "tensix/driver/kmd.h"
#include "tensix/link.h"

/* Starts zeroed. */
struct host_memory {
    struct pinned run;
    size_t bytes;
    bool is_ours;      /* our pages, pinned; otherwise the driver's buffers */
    uint8_t n_buffers; /* ever: the driver frees none, nor its outbound region, until the file is closed */
};

/* At least `bytes`, zeroed, in place of what it held. */
ingot_status host_memory_provide(struct host_memory *host, const struct kmd *kmd, size_t bytes, ingot_error *err);

/* Pinned pages stay the card's until the file is closed, which is after the driver has cut the way to them. */
void host_memory_unmap(struct host_memory *host);
