/* What the host tells each core at load: who it is, who else there is, and how memory was cut. */
#pragma once

#include <stdbool.h>

#include "tensix/protocol/l1_map.h"
#include "tensix/protocol/tile.h"

enum { MAX_CORES = 140, MAX_BANKS = 8 };

/* Core 0 also takes the doorbell and runs the barriers. It alone multicasts: multicasts that meet can hang the NoC
 * (BlackholeA0/NoC/MemoryMap). */
enum { HUB_CORE = 0 };

/* A place on the NoC, in translated coordinates. */
#define COORDINATE(x, y) ((uint32_t)(y) << 16 | (uint32_t)(x))
#define COORDINATE_X(coordinate) ((coordinate)&0xFFFF)
#define COORDINATE_Y(coordinate) ((coordinate) >> 16)

/* The same as the NoC's and the PCI windows' registers want it. */
static inline uint32_t coordinate_packed(uint32_t coordinate)
{
    return COORDINATE_Y(coordinate) << 6 | COORDINATE_X(coordinate);
}

#define PCIE_COORDINATE COORDINATE(19, 24)

enum {
    NOC_MAX_BYTES = 16384, /* in one transfer */
    NOC_ALIGNMENT = 64,    /* a read from DRAM must agree with its destination modulo this */
};

struct region {
    uint32_t address, bytes;
};

static inline bool region_holds(struct region region, uint32_t address, uint64_t bytes)
{
    uint32_t offset = address - region.address;
    return address >= region.address && offset <= region.bytes && bytes <= region.bytes - offset &&
           address % NOC_ALIGNMENT == 0;
}

/* A ring is a circular buffer of pages, pushed and popped in blocks. Only cache blocks take several pages. */
enum ring_id {
    RING_WEIGHTS,  /* reader to compute, from DRAM, ahead of the op that runs */
    RING_OPERANDS, /* reader to compute, from other cores */
    RING_CACHE,    /* reader to compute, from DRAM */
    RING_RESULTS,  /* compute to writer */
    RING_COUNT,
};

struct ring_layout {
    uint32_t address, page_bytes, pages;
};

enum {
    WEIGHT_BLOCK_BYTES = NOC_MAX_BYTES,
    OPERAND_BLOCK_BYTES = 4 * TILE_BYTES,
};

struct core_layout {
    uint32_t self;             /* this core's index; its bank is self % n_banks */
    uint32_t n_cores, n_banks; /* in use */
    uint32_t n_phases;         /* in a step, the hub's opening phase included */
    uint32_t n_descriptors;    /* in this core's queue */
    uint32_t queue;
    struct region record, values, times;        /* in L1, the same on every core */
    struct region caches, weights;              /* in DRAM, the same in every bank */
    struct region logits;                       /* in host memory */
    uint32_t host_low, host_high;               /* where host memory starts, behind the PCIe tile */
    uint32_t grid_first, grid_last, grid_cores; /* the rectangle that a multicast covers */
    struct ring_layout rings[RING_COUNT];
    uint32_t banks[MAX_BANKS], cores[MAX_CORES]; /* coordinates */
};

_Static_assert(sizeof(struct core_layout) <= L1_LAYOUT_BYTES, "the layout outgrew its place in L1");

/* A value is a step's rows of one buffer, as activation tiles dealt round the cores: tile t belongs to core
 * (first_core + t) % n_cores, which keeps its own tiles one after another from `address`. */
struct value {
    uint32_t address, first_core;
};

/* A core's tiles of a value: first, first + n_cores, and so on. */
struct share {
    uint32_t first, count;
};

static inline struct share share_of(uint32_t first_core, uint32_t tiles, uint32_t core, uint32_t n_cores)
{
    uint32_t first = (core + n_cores - first_core) % n_cores;
    return (struct share){first, first < tiles ? (tiles - first - 1) / n_cores + 1 : 0};
}

static inline struct share own_share(const struct core_layout *layout, struct value value, uint32_t tiles)
{
    return share_of(value.first_core, tiles, layout->self, layout->n_cores);
}
