/* What the host asks of a core, and where the answer goes. Both sides compile this. */
#pragma once

#include <stdint.h>

enum task_kind {
    READ_BATCHES,  /* setting up every read in full, and waiting after each `depth` of them */
    READ_RING,     /* `depth` reads in flight, each under its own tag */
    READ_STREAM,   /* as fast as they can be issued */
    WRITE_BATCH,   /* setting up every write in full */
    READ_LATENCY,  /* the least of `count` tries */
    WRITE_LATENCY, /* the same, to a core that does ECHO */
    ECHO,
    MULTIPLY, /* `count` tile products in `depth` phases */
    MATMUL,   /* `count` blocks of weights from DRAM, through a ring of `depth` */
};

/* A block is what one packet holds. Its tiles are BFP4, and each run of them meets one tile of inputs. */
enum {
    WEIGHT_TILE_BYTES = 576,
    RUN_TILES = 7,
    BLOCK_RUNS = 4,
    BLOCK_BYTES = BLOCK_RUNS * RUN_TILES * WEIGHT_TILE_BYTES
};

struct task {
    uint32_t kind;
    uint32_t remote; /* a packed coordinate */
    uint32_t count, bytes, depth;
};

/* In L1. */
enum {
    TASK = 0x20000,
    GO = 0x20040,     /* the host sets it on all cores at once */
    CYCLES = 0x20080, /* the answer, which is never 0 */
    OUTBOX = 0x200C0,
    INBOX = 0x20100,
    BLOCKS_LANDED = 0x20140,
    BLOCKS_USED = 0x20180,
    LANDING = 0x40000,
    SOURCE = 0x100000, /* also in DRAM */
};
