/* A link is the way to one card. It gives the host PCI windows and pinned memory, and nothing else. */
#pragma once

#include "model/backend.h"
#include "tensix/protocol/layout.h"

enum { WINDOW_BYTES = 2 << 20, LINK_WINDOWS = 11 };

/* The windows below this are aimed only at one tile's memory, never at registers, so a link may make them faster. */
enum { BULK_WINDOWS = 9 };

/* A core's register, and its bits that hold processors in reset (BlackholeA0/TensixTile/SoftReset). */
#define SOFT_RESET 0xFFB121B0U
enum {
    RESET_MOVER = 1 << 11,
    RESET_UNPACK = 1 << 12,
    RESET_MATH = 1 << 13,
    RESET_PACK = 1 << 14,
    RESET_FETCHER = 1 << 18,
    EVERY_PROCESSOR = RESET_MOVER | RESET_UNPACK | RESET_MATH | RESET_PACK | RESET_FETCHER,
};

/* What a window shows: WINDOW_BYTES of one tile, or, for writes, of every core in a rectangle. */
struct aim {
    uint32_t first, last; /* coordinates; the same for one tile */
    uint64_t address;     /* a multiple of WINDOW_BYTES */
};

/* Host memory that the cores can reach. */
struct pinned {
    uint8_t *memory;      /* zeroed, and aligned to a page */
    uint64_t noc_address; /* behind the PCIe tile */
};

/* A link's own state starts with this. */
struct link {
    const struct link_ops *ops;
    const char *name;
    bool simulated;
    double patience;     /* seconds of the device's time without progress, after which it has hung */
    ingot_error failure; /* once its status is set, the link does nothing more, and what it reads means nothing */
};

struct link_ops {
    void (*aim)(struct link *link, uint32_t window, struct aim aim);
    /* Of whole, aligned words. Accesses take effect in the order they are made. */
    void (*read)(struct link *link, uint32_t window, uint32_t offset, void *data, uint32_t bytes);
    void (*write)(struct link *link, uint32_t window, uint32_t offset, const void *data, uint32_t bytes);
    /* While the cores are stopped. It replaces what was pinned before; closing the link releases it. */
    ingot_status (*pin)(struct link *link, size_t bytes, struct pinned *pinned, ingot_error *err);
    /* Lets the device run for a moment, and returns how many seconds of its time that was. */
    double (*pause)(struct link *link);
    void (*close)(struct link *link);

    /* The rest may be NULL. */

    /* For a device that checks programs: the one that will run, and all of L1 that it may write. */
    void (*declare)(struct link *link, const ingot_program *program, const struct region *writable, size_t n_writable);
    /* For a device with a timing model. */
    struct modelled_time (*modelled_time)(struct link *link);
    /* For a device that outlives the process: however that ends, this core is then held in reset. */
    ingot_status (*stop_at_exit)(struct link *link, uint32_t core, ingot_error *err);
};

static inline ingot_status link_check(const struct link *link, ingot_error *err)
{
    if (link->failure.status != INGOT_OK && err)
        *err = link->failure;
    return link->failure.status;
}

typedef ingot_status link_opener(const struct device_options *options, struct link **link, ingot_error *err);

/* Tenstorrent's simulator, from its shared library. A process can have one open at a time. */
ingot_status link_open_ttsim(const struct device_options *options, struct link **link, ingot_error *err);

/* Our own. */
ingot_status link_open_sim(const struct device_options *options, struct link **link, ingot_error *err);

/* A real card. The second form is for a file that is already open, and takes it over. */
struct kmd;
ingot_status link_open_tt(const struct device_options *options, struct link **link, ingot_error *err);
ingot_status link_on_kmd(struct kmd *kmd, struct link **link, ingot_error *err);
