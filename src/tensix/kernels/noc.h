/* Transfers over the two NoCs. Only the reader reads and only the writer writes, so each has the counters it needs
 * to itself.
 *
 * DRAM and the host are reached over NoC 0 alone: both NoCs on one DRAM port can hang a card. Cores reach each other
 * over NoC 1, out of the weights' way. */
#pragma once

#include "tensix/kernels/core.h"

enum noc { NOC_MEMORY, NOC_CORES, NOC_COUNT };

struct remote {
    enum noc noc;
    uint32_t coordinate;
    uint32_t low, high; /* the address */
};

static inline struct remote in_core(uint32_t index, uint32_t address)
{
    return (struct remote){NOC_CORES, core->cores[index], address, 0};
}

static inline struct remote in_bank(uint32_t bank, uint32_t address)
{
    return (struct remote){NOC_MEMORY, core->banks[bank], address, 0};
}

static inline struct remote in_own_bank(uint32_t address)
{
    return in_bank(core->self % core->n_banks, address);
}

static inline struct remote in_host(uint32_t offset)
{
    uint32_t low = core->host_low + offset;
    return (struct remote){NOC_MEMORY, PCIE_COORDINATE, low, core->host_high + (low < offset)};
}

/* `offset` bytes into a tile of a value, wherever that tile is. */
static inline struct remote in_value(struct value value, uint32_t tile, uint32_t offset)
{
    uint32_t own_index = tile / core->n_cores;
    uint32_t owner = value.first_core + tile - own_index * core->n_cores;
    return in_core(owner < core->n_cores ? owner : owner - core->n_cores,
                   value.address + own_index * TILE_BYTES + offset);
}

/* Reads land in any order, so each carries one of sixteen tags, and the hardware counts what is still out under each.
 * The count has eight bits (BlackholeA0/NoC/Counters). */
enum { TAG_DIRECT = 14, TAG_WRITES = 15, MAX_READS_PER_TAG = 128 };

void noc_start(void);

/* A length of zero can hang a card, so these refuse it. */
void noc_read(struct remote from, uint32_t to, uint32_t bytes, uint32_t tag);
void noc_write(uint32_t from, struct remote to, uint32_t bytes);

bool noc_reads_landed(enum noc noc, uint32_t tag);
void noc_await_writes(void);

/* Copies a run of L1 to the same place in every other core, and waits until it is there. */
void noc_broadcast(uint32_t address, uint32_t bytes);

void noc_increment(struct remote word);
