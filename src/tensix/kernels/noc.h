/* Transfers over the two NoCs. The fetcher only reads, so the mover has the counters of writes to itself.
 *
 * DRAM and the host are reached over NoC 0 alone: both NoCs on one DRAM port can hang a card. The host chooses the
 * NoC from each core to each other. A length of zero can hang a card too, so every function here refuses it. */
#pragma once

#include "tensix/kernels/core.h"

struct remote {
    _Alignas(uint64_t) uint32_t route; /* so that it travels in registers */
    uint32_t address;
};

static inline uint32_t route_coordinate(uint32_t route)
{
    return route & ((1 << ROUTE_NOC_SHIFT) - 1);
}

static inline struct remote in_bank(struct dram_place place)
{
    return (struct remote){core->banks[place.bank] | NOC_MEMORY << ROUTE_NOC_SHIFT, place.address};
}

static inline struct remote in_own_l1(const volatile void *address)
{
    return (struct remote){core->coordinate | NOC_CORES << ROUTE_NOC_SHIFT, (uintptr_t)address};
}

static inline struct remote moved_by(struct remote remote, uint32_t bytes)
{
    return (struct remote){remote.route, remote.address + bytes};
}

/* Reads land in any order, so each carries one of sixteen tags, and the hardware counts what is still out under each.
 * The count has eight bits (BlackholeA0/NoC/Counters). */
enum { FEED_TAGS = 8, TAG_DIRECT = FEED_TAGS, TAG_WRITES, TAG_WEIGHTS, WEIGHT_TAGS = 4, MAX_READS_PER_TAG = 255 };

void noc_start(void);

void noc_read(struct remote from, uint32_t to, uint32_t bytes, uint32_t tag); /* up to NOC_MAX_BYTES */
/* A run of reads with one length and tag, which costs less for each. Nothing else may be read until it has ended. */
bool noc_run_begin(uint32_t bytes, uint32_t tag);
void noc_run_read(struct remote from, uint32_t to);
void noc_run_end(void);

void noc_read_long(struct remote from, uint32_t to, uint32_t bytes, uint32_t tag);
void noc_read_host(uint32_t offset, uint32_t to, uint32_t bytes); /* under TAG_DIRECT */
bool noc_reads_landed(uint32_t tag);

void noc_write(uint32_t from, struct remote to, uint32_t bytes);
void noc_write_host(uint32_t from, uint32_t offset, uint32_t bytes);
bool noc_writes_landed(void);
bool noc_writes_landed_on(enum noc noc);

struct rectangle {
    enum noc noc;
    uint32_t first, last; /* packed coordinates, in the order that the NoC reaches them */
    uint32_t receivers;
};

/* Multicasts that meet can hang the NoC (BlackholeA0/NoC/MemoryMap). So no other may be in flight on these routers,
 * this core's last one included. */
void noc_multicast(uint32_t from, struct rectangle rectangle, uint32_t to, uint32_t bytes);

void noc_increment(struct remote word);
