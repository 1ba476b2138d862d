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
    LANDING = 0x40000,
    SOURCE = 0x100000, /* also in DRAM */
};
