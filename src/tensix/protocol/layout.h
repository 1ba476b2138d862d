/* What the host tells each core at load: who it is, who else there is, and how memory was cut. */
#pragma once

#include <stdbool.h>

#include "tensix/protocol/l1_map.h"
#include "tensix/protocol/tile.h"

/* Boards with 140 cores use 120 of them, so that a model gives the same bits on every board with as many banks. */
enum { CORE_ROWS = 10, MAX_CORES = 12 * CORE_ROWS, MAX_BANKS = 8 };

/* Core 0 also takes the doorbell and runs the barriers. */
enum { HUB_CORE = 0 };

/* A place on the NoC, in translated coordinates. */
#define COORDINATE(x, y) ((uint32_t)(y) << 16 | (uint32_t)(x))
#define COORDINATE_X(coordinate) ((coordinate)&0xFFFF)
#define COORDINATE_Y(coordinate) ((coordinate) >> 16)

/* The same as the NoC's and the PCI windows' registers want it. */
enum { PACKED_Y_SHIFT = 6 };

static inline uint32_t coordinate_packed(uint32_t coordinate)
{
    return COORDINATE_Y(coordinate) << PACKED_Y_SHIFT | COORDINATE_X(coordinate);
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

/* ---- Crews ---- */

/* A narrow step is bound by DRAM: one team, in which each core multiplies the weights of the bank beside it. A wide
 * step is bound by arithmetic: each inner row of the grid is a team. The ops after the last layer are always narrow. */
enum mode { NARROW, WIDE, MODE_COUNT };

enum noc { NOC_MEMORY, NOC_CORES, NOC_COUNT };

/* The top and the bottom row are the expanders, which supply their columns with weights. They are numbered after the
 * teams, each by the NoC that runs from it along the column. */
enum { EXPANDERS = NOC_COUNT, WIDE_TEAMS = CORE_ROWS - EXPANDERS };

/* A packed coordinate, and above it the NoC to use. */
enum { ROUTE_NOC_SHIFT = 16 };

/* A step's rows are split evenly among the teams, and a value's tiles are dealt round each team's members. */
struct crew {
    uint32_t teams, members;
    uint32_t team, member;      /* this core's */
    uint32_t tile_bytes;        /* room for an fp32 tile */
    uint32_t routes[MAX_CORES]; /* from this core to [team][member] */
};

static inline bool is_expander(const struct crew *crew)
{
    return crew->team >= crew->teams;
}

/* One buffer's rows in a step. Its tiles are dealt to each team's members in turn, from `first_member`. Each round of
 * the members has the next place from `address`, so any run of a value's tiles is a value too. */
struct value {
    uint32_t address;
    uint16_t first_member, form;
};

static inline uint32_t value_rounds(uint32_t first_member, uint32_t tiles, uint32_t members)
{
    return (first_member + tiles - 1) / members + 1;
}

/* A member's tiles of a value: first, first + members, and so on. */
struct share {
    uint32_t first, count;
};

static inline struct share share_of(uint32_t first_member, uint32_t tiles, uint32_t member, uint32_t members)
{
    uint32_t first = member - first_member + (member < first_member ? members : 0);
    return (struct share){first, first < tiles ? (tiles - first - 1) / members + 1 : 0};
}

static inline struct share own_share(const struct crew *crew, struct value value, uint32_t tiles)
{
    return share_of(value.first_member, tiles, crew->member, crew->members);
}

/* ---- Memory ---- */

/* A ring is a circular buffer of blocks of any size. A block that would step over its end starts again at its start. */
enum ring_id {
    RING_EXPANDED = 0, /* each expander to its column's compute; the rings are neighbours in L1 */
    RING_WEIGHTS = RING_EXPANDED + EXPANDERS, /* fetcher to compute, far ahead of the op that runs */
    RING_KEPT,    /* the same for weights that stay: it is filled once, and holds one step's exactly */
    RING_EXPERTS, /* the same for experts, which cannot be fetched ahead */
    RING_TILES,   /* mover to compute: single tiles, and queries */
    RING_BULK,    /* mover to compute: a matmul's operands, and cache blocks */
    RING_RESULTS, /* compute to mover */
    RING_COUNT,
};

/* Both ends need room to move on, wherever the last block ended. */
static inline bool ring_takes(struct region ring, uint32_t block_bytes)
{
    return block_bytes <= ring.bytes / 2;
}

/* Whether blocks can all be held at once, and so be read again without being fetched again. */
static inline bool ring_holds(struct region ring, uint32_t total_bytes, uint32_t block_bytes)
{
    return total_bytes <= ring.bytes - block_bytes;
}

/* Each mode has its own queue, and cuts up the same L1 in its own way. */
struct mode_layout {
    uint32_t n_phases;      /* the hub's opening phase included */
    uint32_t arrivals;      /* on the hub: a byte for each phase, with how many cores work in it */
    uint32_t n_descriptors; /* in this core's queue */
    uint32_t queue;
    struct region values;
    struct region roster; /* if the plan has experts */
    struct region rings[RING_COUNT];
};

struct core_layout {
    uint32_t self; /* this core's index, which is its place in the narrow crew; it is near bank self % n_banks */
    uint32_t n_banks;
    struct region record, times;                /* in L1, the same on every core */
    struct region weights, caches;              /* in DRAM, the same in every bank; states count as caches */
    struct region results;                      /* in host memory */
    uint32_t host_low, host_high;               /* where host memory starts, behind the PCIe tile */
    uint32_t grid_first, grid_last, grid_cores; /* the rectangle that a multicast covers */
    uint32_t coordinate, hub, banks[MAX_BANKS]; /* packed coordinates */
    struct mode_layout modes[MODE_COUNT];
    struct crew crews[MODE_COUNT];
};

_Static_assert(L1_LAYOUT + sizeof(struct core_layout) <= L1_SCRATCH, "the layout outgrew its place in L1");

/* What the units need to find in L1. */
struct constants {
    uint32_t identity[FACE_VALUES]; /* shrunk */
    uint32_t zeros[STRIP_ROWS * FACE_SIDE];
};

_Static_assert(L1_CONSTANTS + sizeof(struct constants) <= L1_LAYOUT, "the constants outgrew their place in L1");
