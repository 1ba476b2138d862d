/* What the host and the small kernels agree on: two cores, and what lies where in them. */
#pragma once

#include "tensix/protocol/l1_map.h"
#include "tensix/protocol/layout.h"

#define ANSWER 0x42280000U /* 42.0F: every sound run ends with it */

#define HOME COORDINATE(2, 3)
#define PEER COORDINATE(5, 7)
#define BANK COORDINATE(17, 14) /* bank 0, through the firmware's port */

enum {
    AREA_BYTES = 0x1000,
    BLOCK_BYTES = 64,

    /* The kernels may not write these. */
    ORDERS = 0x20000,
    ONES = 0x21000,
    SIXTEENTHS = 0x22000, /* of the answer */

    /* They may write from here to the end of L1. */
    SOURCE = 0x23000, /* answers, also in the bank */
    TARGET = 0x24000, /* zeros, as are the next two */
    FLAGS = 0x25000,
    RESULTS = 0x26000,
    UNWRITTEN = 0x27000,
};

/* For each processor of a core. */
struct order {
    uint32_t kernel; /* its address */
    uint32_t buggy, operand, value;
    uint32_t host_high; /* of pinned memory's address */
};

struct result {
    uint32_t answer, done;
    uint32_t cycles, padding;
};

/* BlackholeA0/NoC/MemoryMap, in words. */
enum noc_register {
    TARGET_LOW,
    TARGET_HIGH,
    TARGET_TILE,
    RETURN_LOW,
    RETURN_HIGH,
    RETURN_TILE,
    TAG,
    CONTROL,
    LENGTH,
    BROADCAST_EXCLUDE = 11,
    COMMAND = 0x40 / 4,
    OWN_TILE = 0x148 / 4,
    WRITES_ACKNOWLEDGED = 0x204 / 4,
    OUTSTANDING = 0x240 / 4,
};

enum { CONTROL_READ = 0x2090, CONTROL_WRITE = 0x2092, CONTROL_MULTICAST = 0x81B2, CONTROL_INLINE = 1 << 3 };

#define PACKED(coordinate) (COORDINATE_Y(coordinate) << 6 | COORDINATE_X(coordinate))

/* What a kernel leaves out as it sets the coprocessor up. To the last three, add the word or the set of counters. */
enum { OMIT_NOTHING, OMIT_DST, OMIT_SEMAPHORE, OMIT_WORD = 0x100, OMIT_THREAD_WORD = 0x200, OMIT_COUNTERS = 0x300 };

/* What STALLWAIT and SEMWAIT can hold back. */
enum { BLOCK_SYNC = 1 << 1, BLOCK_PACKER = 1 << 2, BLOCK_VECTOR = 1 << 8 };
