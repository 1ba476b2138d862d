/* NoC 0, driven with the same register accesses as tt-metal's data-movement API makes, since the published figures
 * include what those cost (BlackholeA0/NoC/MemoryMap). */
#pragma once

#include "harness.h"

#define NIU(offset) WORD_AT(0xFFB20000U + (offset))

enum {
    TARGET = 0x00, /* an address, its high half, and a coordinate */
    RETURN = 0x0C,
    HIGH = 4,
    PLACE = 8,
    TAG = 0x18,
    CONTROL = 0x1C,
    LENGTH = 0x20,
    COMMAND = 0x40,
    OWN_COORDINATE = 0x148,
    WRITES_ACKNOWLEDGED = 0x204,
    READS_ANSWERED = 0x208,
    OUTSTANDING = 0x240,

    CONTROL_READ = 0x2090,
    CONTROL_WRITE = 0x2092,
    TAG_SHIFT = 10,
    PACKET_BYTES = 16384,
    PLACE_SHIFT = 36, /* in a 64-bit NoC address */
    PLACE_MASK = 0xFFFFFF,
    HIGH_MASK = 0x1000000F,
};

enum way { READING, WRITING };

static volatile uint32_t issued;

ALWAYS_INLINE uint32_t near_end(enum way way)
{
    return way == READING ? RETURN : TARGET;
}

ALWAYS_INLINE uint32_t far_end(enum way way)
{
    return way == READING ? TARGET : RETURN;
}

ALWAYS_INLINE uint64_t noc_address(uint32_t coordinate, uint32_t address)
{
    return (uint64_t)coordinate << PLACE_SHIFT | address;
}

ALWAYS_INLINE void await_initiator(void)
{
    while (NIU(COMMAND))
        continue;
}

ALWAYS_INLINE void aim(enum way way, uint64_t remote, uint32_t local, uint32_t bytes)
{
    NIU(near_end(way)) = local;
    NIU(far_end(way)) = (uint32_t)remote;
    NIU(far_end(way) + HIGH) = (uint32_t)(remote >> 32) & HIGH_MASK;
    NIU(far_end(way) + PLACE) = (uint32_t)(remote >> PLACE_SHIFT) & PLACE_MASK;
    NIU(LENGTH) = bytes;
}

ALWAYS_INLINE void prepare(enum way way, struct task task)
{
    NIU(CONTROL) = way == READING ? CONTROL_READ : CONTROL_WRITE;
    NIU(near_end(way) + PLACE) = NIU(OWN_COORDINATE) & 0xFFF;
    aim(way, noc_address(task.remote, way == READING ? SOURCE : INBOX), way == READING ? LANDING : OUTBOX, task.bytes);
}

ALWAYS_INLINE void send(void)
{
    NIU(COMMAND) = 1;
    issued++;
}

ALWAYS_INLINE void send_packet(enum way way, uint64_t remote, uint32_t local, uint32_t bytes)
{
    await_initiator();
    aim(way, remote, local, bytes);
    send();
}

/* As noc_async_read and noc_async_write. */
ALWAYS_INLINE void transfer(enum way way, uint64_t remote, uint32_t local, uint32_t bytes)
{
    for (; bytes > PACKET_BYTES; remote += PACKET_BYTES, local += PACKET_BYTES, bytes -= PACKET_BYTES)
        send_packet(way, remote, local, PACKET_BYTES);
    send_packet(way, remote, local, bytes);
}

/* As noc_async_read_one_packet_with_state. */
ALWAYS_INLINE void read_again(uint32_t remote, uint32_t local)
{
    NIU(RETURN) = local;
    NIU(TARGET) = remote;
    send();
}

ALWAYS_INLINE void await_all(enum way way)
{
    while (NIU(way == READING ? READS_ANSWERED : WRITES_ACKNOWLEDGED) != issued)
        continue;
    fence();
}

ALWAYS_INLINE void await_tag(uint32_t tag)
{
    while (NIU(OUTSTANDING + tag * sizeof(uint32_t)))
        continue;
    fence();
}
