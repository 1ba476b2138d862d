#include "tensix/kernels/noc.h"

#include "tensix/kernels/job.h"

/* BlackholeA0/NoC/MemoryMap. */
#define NIU_BASE(noc) (0xFFB20000U + ((noc) << ROUTE_NOC_SHIFT))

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

/* Plain reads and writes each have an initiator whose other registers are set once. */
enum initiator_use { FETCHER_READS, MOVER_READS, MOVER_WRITES, ANY_REQUEST };

static uint32_t acknowledgements_due[NOC_COUNT];

static volatile struct initiator *initiator_of(enum noc noc, enum initiator_use use)
{
    return (volatile struct initiator *)(NIU_BASE(noc) + use * INITIATOR_STRIDE);
}

static volatile struct initiator *reads_of(enum noc noc)
{
    return initiator_of(noc, PROCESSOR == PROCESSOR_FETCHER ? FETCHER_READS : MOVER_READS);
}

ALWAYS_INLINE volatile struct initiator *once_free(volatile struct initiator *initiator)
{
    while (initiator->busy)
        continue;
    return initiator;
}

ALWAYS_INLINE bool describe(volatile struct initiator *initiator, uint32_t length, uint32_t tag)
{
    if (__builtin_expect(length == 0, false)) {
        refuse(REFUSED_EMPTY);
        return false;
    }
    initiator->tag = tag << TAG_SHIFT;
    initiator->length = length;
    return true;
}

/* Keeps a look at the counters from overtaking the last request (BlackholeA0/NoC/Counters). */
ALWAYS_INLINE void confirm(volatile struct initiator *initiator)
{
    (void)initiator->busy;
}

ALWAYS_INLINE bool start(volatile struct initiator *initiator, uint32_t length, uint32_t tag)
{
    if (!describe(initiator, length, tag))
        return false;
    initiator->busy = 1;
    confirm(initiator);
    return true;
}

static void preset(volatile struct initiator *initiator, uint32_t control)
{
    once_free(initiator)->control = control;
    initiator->target.high = initiator->back.high = initiator->broadcast_exclude = 0;
    initiator->target.coordinate = initiator->back.coordinate = core->coordinate;
    initiator->data = 1;
}

void noc_start(void)
{
    for (enum noc noc = 0; noc < NOC_COUNT; noc++) {
        preset(reads_of(noc), CONTROL_READ | UNICAST);
        if (PROCESSOR == PROCESSOR_MOVER) {
            preset(initiator_of(noc, MOVER_WRITES), CONTROL_WRITE | UNICAST);
            preset(initiator_of(noc, ANY_REQUEST), 0);
            acknowledgements_due[noc] = WORD_AT(NIU_BASE(noc) + WRITES_ACKNOWLEDGED);
        }
    }
}

static enum noc noc_of(struct remote remote)
{
    return remote.route >> ROUTE_NOC_SHIFT;
}

static struct noc_address remote_address(struct remote remote)
{
    return (struct noc_address){remote.address, 0, route_coordinate(remote.route)};
}

static struct noc_address local_address(uint32_t address)
{
    return (struct noc_address){address, 0, core->coordinate};
}

static struct noc_address host_address(uint32_t offset)
{
    uint32_t low = core->host_low + offset;
    return (struct noc_address){low, core->host_high + (low < offset), coordinate_packed(PCIE_COORDINATE)};
}

ALWAYS_INLINE bool request(enum noc noc, uint32_t control, struct noc_address target, struct noc_address back,
                           uint32_t length, uint32_t tag)
{
    volatile struct initiator *initiator = once_free(initiator_of(noc, ANY_REQUEST));
    initiator->target.low = target.low;
    initiator->target.high = target.high;
    initiator->target.coordinate = target.coordinate;
    initiator->back.low = back.low;
    initiator->back.high = back.high;
    initiator->back.coordinate = back.coordinate;
    initiator->control = control;
    return start(initiator, length, tag);
}

ALWAYS_INLINE volatile struct initiator *aim_read(struct remote from, uint32_t to)
{
    volatile struct initiator *initiator = once_free(reads_of(noc_of(from)));
    initiator->target.low = from.address;
    initiator->target.coordinate = remote_address(from).coordinate;
    initiator->back.low = to;
    return initiator;
}

__attribute__((always_inline)) inline void noc_read(struct remote from, uint32_t to, uint32_t bytes, uint32_t tag)
{
    (void)start(aim_read(from, to), bytes, tag);
}

bool noc_run_begin(uint32_t bytes, uint32_t tag)
{
    return describe(once_free(reads_of(NOC_MEMORY)), bytes, tag) &&
           describe(once_free(reads_of(NOC_CORES)), bytes, tag);
}

__attribute__((always_inline)) inline void noc_run_read(struct remote from, uint32_t to)
{
    aim_read(from, to)->busy = 1;
}

void noc_run_end(void)
{
    confirm(reads_of(NOC_MEMORY));
    confirm(reads_of(NOC_CORES));
}

void noc_read_long(struct remote from, uint32_t to, uint32_t bytes, uint32_t tag)
{
    uint32_t done = 0;
    do
        noc_read(moved_by(from, done), to + done, MIN(bytes - done, NOC_MAX_BYTES), tag);
    while ((done += NOC_MAX_BYTES) < bytes);
}

void noc_read_host(uint32_t offset, uint32_t to, uint32_t bytes)
{
    (void)request(NOC_MEMORY, CONTROL_READ | UNICAST, host_address(offset), local_address(to), bytes, TAG_DIRECT);
}

bool noc_reads_landed(uint32_t tag)
{
    uint32_t counter = REQUESTS_OUTSTANDING + tag * sizeof(uint32_t);
    return (WORD_AT(NIU_BASE(NOC_MEMORY) + counter) | WORD_AT(NIU_BASE(NOC_CORES) + counter)) == 0;
}

void noc_write(uint32_t from, struct remote to, uint32_t bytes)
{
    volatile struct initiator *initiator = once_free(initiator_of(noc_of(to), MOVER_WRITES));
    initiator->target.low = from;
    initiator->back.low = to.address;
    initiator->back.coordinate = remote_address(to).coordinate;
    acknowledgements_due[noc_of(to)] += start(initiator, bytes, TAG_WRITES);
}

void noc_write_host(uint32_t from, uint32_t offset, uint32_t bytes)
{
    acknowledgements_due[NOC_MEMORY] +=
        request(NOC_MEMORY, CONTROL_WRITE | UNICAST, local_address(from), host_address(offset), bytes, TAG_WRITES);
}

bool noc_writes_landed_on(enum noc noc)
{
    return WORD_AT(NIU_BASE(noc) + WRITES_ACKNOWLEDGED) == acknowledgements_due[noc];
}

bool noc_writes_landed(void)
{
    return noc_writes_landed_on(NOC_MEMORY) & noc_writes_landed_on(NOC_CORES);
}

void noc_multicast(uint32_t from, struct rectangle rectangle, uint32_t to, uint32_t bytes)
{
    struct noc_address all = {to, 0, rectangle.first << MULTICAST_START_SHIFT | rectangle.last};
    if (request(rectangle.noc, CONTROL_WRITE | MULTICAST, local_address(from), all, bytes, TAG_WRITES))
        acknowledgements_due[rectangle.noc] += rectangle.receivers;
}

void noc_increment(struct remote word)
{
    (void)request(noc_of(word), CONTROL_ATOMIC | UNICAST, remote_address(word),
                  local_address((uintptr_t)&mailbox->atomic_result), ATOMIC_ADD_WORD, TAG_WRITES);
}
