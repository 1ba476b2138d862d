/* The NoC and DRAM benchmarks. Each returns the cycles that it took. */
#include "niu.h"

enum { LANDING_BYTES = 1 << 16, SOURCE_BYTES = 1 << 18, POLL_PHASES = 32 };

/* The published loops look up where each transfer goes, even if there is only one place. */
static volatile struct {
    uint32_t count;
    uint64_t addresses[8];
} remotes;

/* As the loops of mesham/tt-sim's benchmarks, which step and wrap both offsets and the place. */
ALWAYS_INLINE uint32_t transfer_batches(enum way way, struct task task)
{
    remotes.addresses[remotes.count++] = noc_address(task.remote, SOURCE);
    uint32_t n_remotes = remotes.count;
    uint32_t remote = 0;
    uint32_t remote_offset = 0;
    uint32_t local_offset = 0;
    prepare(way, task);
    uint32_t start = cycles_now();
    for (uint32_t done = 0; done < task.count; done += task.depth) {
        for (uint32_t i = 0; i < task.depth; i++) {
            transfer(way, remotes.addresses[remote] + remote_offset, LANDING + local_offset, task.bytes);
            remote_offset += task.bytes;
            if (remote_offset > SOURCE_BYTES - task.bytes)
                remote_offset = 0;
            local_offset += task.bytes;
            if (local_offset > LANDING_BYTES - task.bytes)
                local_offset = 0;
            if (++remote >= n_remotes)
                remote = 0;
        }
        await_all(way);
    }
    return cycles_now() - start;
}

/* As tt-metal's bh_dram_read example. */
static uint32_t read_ring(struct task task)
{
    prepare(READING, task);
    uint32_t start = cycles_now();
    for (uint32_t i = 0, tag = 0; i < task.count; i++) {
        await_initiator();
        NIU(TAG) = tag << TAG_SHIFT;
        read_again(SOURCE + i * task.bytes, LANDING + tag * task.bytes);
        tag = tag + 1 < task.depth ? tag + 1 : 0;
        await_tag(tag);
    }
    await_all(READING);
    return cycles_now() - start;
}

/* Two blocks are in flight while the rest of the ring is being used. */
static void feed_matmul(struct task task)
{
    prepare(READING, task);
    for (uint32_t block = 0; block < task.count; block++) {
        WAIT_UNTIL(block - WORD_AT(BLOCKS_USED) < task.depth);
        await_initiator();
        NIU(TAG) = block % 2 << TAG_SHIFT;
        read_again(SOURCE + block * BLOCK_BYTES, LANDING + block % task.depth * BLOCK_BYTES);
        await_tag((block + 1) % 2);
        WORD_AT(BLOCKS_LANDED) = block;
    }
    await_all(READING);
    WORD_AT(BLOCKS_LANDED) = task.count;
}

static uint32_t read_stream(struct task task)
{
    prepare(READING, task);
    uint32_t start = cycles_now();
    for (uint32_t i = 0; i < task.count; i++) {
        await_initiator();
        read_again(SOURCE, LANDING);
    }
    await_all(READING);
    return cycles_now() - start;
}

/* The published latencies are the network's alone. So each try starts polling a little later, until one looks just as
 * the transfer lands; and what a poll costs when there is nothing to wait for is taken off. */

ALWAYS_INLINE void dawdle(uint32_t try)
{
    for (uint32_t turn = 0; turn < try % POLL_PHASES; turn++)
        __asm__ volatile("");
}

static __attribute__((noinline)) uint32_t time_of_change(uint32_t address, uint32_t from)
{
    do
        fence();
    while (WORD_AT(address) == from);
    return cycles_now();
}

static uint32_t cost_of_poll(uint32_t address)
{
    uint32_t least = UINT32_MAX;
    for (uint32_t try = 0; try < 4; try++) {
        uint32_t other = ~WORD_AT(address);
        fence();
        uint32_t start = cycles_now();
        uint32_t cycles = time_of_change(address, other) - start;
        least = MIN(least, cycles);
    }
    return least;
}

static uint32_t read_latency(struct task task)
{
    const uint32_t counter = (uintptr_t)&NIU(READS_ANSWERED);
    uint32_t least = UINT32_MAX;
    prepare(READING, task);
    for (uint32_t try = 0; try < task.count; try++) {
        uint32_t start = cycles_now();
        NIU(COMMAND) = 1;
        dawdle(try);
        uint32_t cycles = time_of_change(counter, try) - start;
        least = MIN(least, cycles);
    }
    return least - cost_of_poll(counter);
}

static void post(uint32_t word)
{
    WORD_AT(OUTBOX) = word;
    settle(&WORD_AT(OUTBOX));
}

/* The other core says when each write arrived; the simulator's cores share one clock. */
static uint32_t write_latency(struct task task)
{
    uint32_t least = UINT32_MAX;
    prepare(WRITING, task);
    for (uint32_t try = 0; try < task.count; try++) {
        uint32_t last_echo = WORD_AT(INBOX);
        post(try + 1);
        dawdle(try);
        uint32_t start = cycles_now();
        NIU(COMMAND) = 1;
        (void)time_of_change(INBOX, last_echo);
        least = MIN(least, WORD_AT(INBOX) - start);
    }
    return least - cost_of_poll(INBOX);
}

static uint32_t echo(struct task task)
{
    prepare(WRITING, task);
    uint32_t start = cycles_now();
    for (uint32_t try = 0; try < task.count; try++) {
        post(time_of_change(INBOX, try));
        NIU(COMMAND) = 1;
    }
    return cycles_now() - start;
}

_Noreturn void kernel_main(void)
{
    struct task task = await_task();
    switch (task.kind) {
    case READ_BATCHES:
        answer(transfer_batches(READING, task));
    case WRITE_BATCH:
        answer(transfer_batches(WRITING, task));
    case READ_RING:
        answer(read_ring(task));
    case READ_STREAM:
        answer(read_stream(task));
    case READ_LATENCY:
        answer(read_latency(task));
    case WRITE_LATENCY:
        answer(write_latency(task));
    case ECHO:
        answer(echo(task));
    case MATMUL:
        feed_matmul(task);
        rest();
    default:
        rest();
    }
}
