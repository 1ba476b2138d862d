/* Which cores and DRAM banks a card has, and which cores work from which bank. */
#pragma once

#include "tensix/protocol/layout.h"

#define ARC_COORDINATE COORDINATE(8, 0) /* the management processor */
#define BANK_BYTES 0xFF000000U          /* 4 GiB, less what Tenstorrent's own software leaves alone */
#define BANK_BYTES_PER_SECOND 64e9

struct grid {
    uint32_t n_cores, n_banks;
    uint32_t cores[MAX_CORES];  /* coordinates; core i is near bank i % n_banks */
    uint32_t places[MAX_CORES]; /* where each really is */
    uint32_t banks[MAX_BANKS];  /* the one port of each that is used */
    uint32_t first, last;       /* corners of the cores' rectangle */
};

/* What the card's firmware says of it. */
struct harvesting {
    uint32_t columns, banks; /* masks of those that are enabled */
    uint32_t firmware_ports; /* a nibble for each bank; 0 if it does not say */
};

/* False if no card could be like that. */
bool grid_from_harvesting(struct harvesting harvesting, struct grid *grid);

/* An access to a tile that does not exist hangs the card until its power is cycled. */
bool grid_has(const struct grid *grid, uint32_t coordinate);

/* The crew of a mode, as one of the first `cores_used` sees it. A wide crew needs the whole grid. */
struct crew grid_crew(const struct grid *grid, uint32_t cores_used, enum mode mode, uint32_t core);

/* Every bank serves as many cores, which leaves one of a p100's out. */
static inline uint32_t narrow_members(uint32_t cores_used, uint32_t n_banks)
{
    return cores_used < n_banks ? cores_used : cores_used - cores_used % n_banks;
}
