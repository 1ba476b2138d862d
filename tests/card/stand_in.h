/* A stand-in for tt-kmd and one card, backed by the simulator. It takes the place of driver/system.c and driver/mmio.c,
 * so a program linked with it cannot reach a real device. It shares no declaration of a request with the link. */
#pragma once

#include <stdatomic.h>

#include "sim/sim.h"
#include "tensix/protocol/layout.h"

enum { FULL_CLOCK = 1, DRAM_ON = 2, CORES_ON = 4 };

#define SOFT_RESET_REGISTER 0xFFB121B0U
#define ALL_IN_RESET 0x47800U

struct access {
    uint32_t coordinate; /* 0 for a multicast */
    uint64_t address;
    bool is_write;
    uint32_t *words;
    size_t count;
};

extern struct stand_in {
    /* The machine. A test may change these. */
    bool has_driver, has_iommu, has_permission, is_busy, is_removed;
    bool turns_power_off; /* when the file is closed: the driver's power_policy */
    bool firmware_is_silent;
    uint16_t device_id;
    uint8_t version[2];
    uint32_t free_windows;
    size_t longest_free_run;               /* of physical memory */
    double slowdown;                       /* of the card, as the host's clock sees it */
    void (*tamper)(struct access *access); /* with a write before it lands, or a read after */
    void (*on_yield)(void);

    /* What it has seen. */
    struct sim *sim;
    bool is_open;
    atomic_uint power, requests;
    uint32_t regions_in_use;
    char violation[256]; /* the first thing done that a real driver or card would have let go wrong silently */
} stand_in;

/* A sound machine without an IOMMU. */
void stand_in_create(struct sim_options options);
void stand_in_destroy(void);

/* What the driver does when the process dies. The link then finds the card gone. */
void stand_in_kill_process(void);

bool stand_in_holds_in_reset(uint32_t core);
