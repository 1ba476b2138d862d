#include "tensix/kernels/noc.h"

#include <stddef.h>

#include "tensix/kernels/job.h"

/* BlackholeA0/NoC/MemoryMap. */
#define NIU_BASE(noc) (0xFFB20000U + (noc)*0x10000U)

struct noc_address {
    uint32_t low, high, coordinate;
};

struct initiator {
    struct noc_address target, back;
    uint32_t tag, control, length, length_high, data, broadcast_exclude;
    uint32_t unused[4];
    uint32_t busy;
};

enum {
    INITIATOR_STRIDE = 0x800,
    WRITES_ACKNOWLEDGED = 0x204,
    REQUESTS_OUTSTANDING = 0x240, /* a word for each tag */
    TAG_SHIFT = 10,

    CONTROL_READ = 0,
    CONTROL_ATOMIC = 1,
    CONTROL_WRITE = 2,
    CONTROL_ACKNOWLEDGED = 1 << 4,
    CONTROL_MULTICAST = 1 << 5,
    CONTROL_STATIC_CHANNEL = 1 << 7,
    CONTROL_RESERVE_PATH = 1 << 8,
    CHANNEL_UNICAST = 1 << 13,
    CHANNEL_MULTICAST = 4 << 13,
    UNICAST = CONTROL_ACKNOWLEDGED | CONTROL_STATIC_CHANNEL | CHANNEL_UNICAST,
    MULTICAST =
        CONTROL_ACKNOWLEDGED | CONTROL_STATIC_CHANNEL | CHANNEL_MULTICAST | CONTROL_MULTICAST | CONTROL_RESERVE_PATH,
    MULTICAST_START_SHIFT = 12,

    ATOMIC_ADD_WORD = 1 << 12 | 31 << 2, /* in the length field: increment, all 32 bits */
};

static uint32_t own_coordinate;
static uint32_t acknowledgements_due[NOC_COUNT];

static volatile struct initiator *own_initiator(enum noc noc)
{
    return (volatile struct initiator *)(NIU_BASE(noc) + (PROCESSOR == PROCESSOR_WRITER) * INITIATOR_STRIDE);
}

void noc_start(void)
{
    own_coordinate = coordinate_packed(core->cores[core->self]);
    for (enum noc noc = 0; noc < NOC_COUNT; noc++) {
        acknowledgements_due[noc] = WORD_AT(NIU_BASE(noc) + WRITES_ACKNOWLEDGED);
        own_initiator(noc)->broadcast_exclude = 0;
    }
    own_initiator(NOC_CORES)->data = 1;
}

static struct noc_address local_address(uint32_t address)
{
    return (struct noc_address){address, 0, own_coordinate};
}

static struct noc_address remote_address(struct remote remote)
{
    return (struct noc_address){remote.low, remote.high, coordinate_packed(remote.coordinate)};
}

ALWAYS_INLINE bool issue(enum noc noc, uint32_t control, struct noc_address target, struct noc_address back,
                         uint32_t length, uint32_t tag)
{
    if (length == 0) {
        refuse(REFUSED_EMPTY);
        return false;
    }
    volatile struct initiator *initiator = own_initiator(noc);
    while (initiator->busy)
        continue;
    initiator->target.low = target.low;
    initiator->target.high = target.high;
    initiator->target.coordinate = target.coordinate;
    initiator->back.low = back.low;
    initiator->back.high = back.high;
    initiator->back.coordinate = back.coordinate;
    initiator->tag = tag << TAG_SHIFT;
    initiator->control = control;
    initiator->length = length;
    initiator->busy = 1;
    /* Keeps a look at the counters from overtaking this request (BlackholeA0/NoC/Counters). */
    (void)initiator->busy;
    return true;
}

void noc_read(struct remote from, uint32_t to, uint32_t bytes, uint32_t tag)
{
    (void)issue(from.noc, CONTROL_READ | UNICAST, remote_address(from), local_address(to), bytes, tag);
}

void noc_write(uint32_t from, struct remote to, uint32_t bytes)
{
    acknowledgements_due[to.noc] +=
        issue(to.noc, CONTROL_WRITE | UNICAST, local_address(from), remote_address(to), bytes, TAG_WRITES);
}

bool noc_reads_landed(enum noc noc, uint32_t tag)
{
    return WORD_AT(NIU_BASE(noc) + REQUESTS_OUTSTANDING + tag * sizeof(uint32_t)) == 0;
}

void noc_await_writes(void)
{
    for (enum noc noc = 0; noc < NOC_COUNT; noc++)
        WAIT_UNTIL(WORD_AT(NIU_BASE(noc) + WRITES_ACKNOWLEDGED) == acknowledgements_due[noc]);
}

void noc_broadcast(uint32_t address, uint32_t bytes)
{
    /* NoC 1 runs from the last corner to the first. */
    uint32_t rectangle =
        coordinate_packed(core->grid_last) << MULTICAST_START_SHIFT | coordinate_packed(core->grid_first);
    for (uint32_t end = address + bytes; address < end; address += NOC_MAX_BYTES) {
        struct noc_address everywhere = {address, 0, rectangle};
        (void)issue(NOC_CORES, CONTROL_WRITE | MULTICAST, local_address(address), everywhere,
                    MIN(end - address, NOC_MAX_BYTES), TAG_WRITES);
        acknowledgements_due[NOC_CORES] += core->grid_cores - 1;
        noc_await_writes();
    }
}

void noc_increment(struct remote word)
{
    (void)issue(word.noc, CONTROL_ATOMIC | UNICAST, remote_address(word),
                local_address(L1_MAILBOX + offsetof(struct mailbox, atomic_result)), ATOMIC_ADD_WORD, TAG_WRITES);
}
