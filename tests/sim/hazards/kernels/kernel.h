/* A kernel is a function that the host finds by name. It makes its one mistake if `buggy`, and returns the answer.
 * Helpers are inlined, so that a report names the kernel itself. */
#pragma once

#include "../stage.h"
#include "tensix/kernels/units/instructions.h"

#define UNUSED __attribute__((unused))
#define KERNEL(name)                                                                                    \
    __attribute__((used, aligned(16))) static uint32_t name(UNUSED bool buggy, UNUSED uint32_t operand, \
                                                            UNUSED uint32_t value)

#define UNLESS_BUGGY(statement) \
    do {                        \
        if (!buggy) {           \
            statement;          \
        }                       \
    } while (0)

static const struct order *const order = (const struct order *)ORDERS + PROCESSOR;

ALWAYS_INLINE void store_and_settle(uint32_t address, uint32_t word)
{
    WORD_AT(address) = word;
    settle(&WORD_AT(address));
}

ALWAYS_INLINE void await_flag(uint32_t address)
{
    do
        fence();
    while (!WORD_AT(address));
}

ALWAYS_INLINE void idle_for(uint32_t cycles)
{
    for (uint32_t start = cycles_now(); cycles_now() - start < cycles;)
        continue;
}

/* ---- The NoCs ---- */

#define NIU(noc) ((volatile uint32_t *)(0xFFB20000U + (noc)*0x10000U))

enum { TAG_SHIFT = 10 };

struct transfer {
    uint32_t noc, tag;
    uint32_t tile, remote, remote_high; /* the tile is packed */
    uint32_t local, bytes;
};

ALWAYS_INLINE void prepare(uint32_t control, struct transfer transfer)
{
    volatile uint32_t *niu = NIU(transfer.noc);
    volatile uint32_t *remote = niu + (control == CONTROL_READ ? TARGET_LOW : RETURN_LOW);
    volatile uint32_t *local = niu + (control == CONTROL_READ ? RETURN_LOW : TARGET_LOW);
    while (niu[COMMAND])
        continue;
    remote[0] = transfer.remote;
    remote[1] = transfer.remote_high;
    remote[2] = transfer.tile;
    local[0] = transfer.local;
    local[1] = 0;
    local[2] = niu[OWN_TILE] & 0xFFF;
    niu[TAG] = transfer.tag << TAG_SHIFT;
    niu[CONTROL] = control;
    niu[LENGTH] = transfer.bytes;
    niu[BROADCAST_EXCLUDE] = 0;
}

ALWAYS_INLINE void launch(uint32_t noc)
{
    NIU(noc)[COMMAND] = 1;
    (void)NIU(noc)[COMMAND];
}

ALWAYS_INLINE void start(uint32_t control, struct transfer transfer)
{
    prepare(control, transfer);
    launch(transfer.noc);
}

ALWAYS_INLINE void await_tag(uint32_t noc, uint32_t tag)
{
    while (NIU(noc)[OUTSTANDING + tag])
        continue;
}

ALWAYS_INLINE void complete(uint32_t control, struct transfer transfer)
{
    start(control, transfer);
    await_tag(transfer.noc, transfer.tag);
    fence();
}

ALWAYS_INLINE struct transfer span_of(uint32_t coordinate, uint32_t remote, uint32_t local, uint32_t bytes)
{
    return (struct transfer){.tile = PACKED(coordinate), .remote = remote, .local = local, .bytes = bytes};
}

ALWAYS_INLINE struct transfer block_of(uint32_t coordinate, uint32_t remote, uint32_t local)
{
    return span_of(coordinate, remote, local, BLOCK_BYTES);
}

/* The first word of a block in another tile. Overwrites the last block of FLAGS. */
ALWAYS_INLINE uint32_t fetch(uint32_t coordinate, uint32_t address)
{
    complete(CONTROL_READ, block_of(coordinate, address, FLAGS + AREA_BYTES - BLOCK_BYTES));
    return WORD_AT(FLAGS + AREA_BYTES - BLOCK_BYTES);
}
