#include "experiments.h"

#include "rig.h"
#include "testing.h"

#define CARD_GIGAHERTZ 1.35
#define FIRST_CORE COORDINATE(1, 2)
#define LAST_IN_FIRST_ROW COORDINATE(14, 2)

enum { BANKS = 8, COLUMNS = 12, WEST_COLUMNS = 7, LATENCY_TRIES = 64 };

/* ---- DRAM ---- */

/* The ports that the firmware and tt-metal use on NoC 0, and the cores to their right. */
static const struct {
    uint32_t port, neighbour;
} banks[BANKS] = {
    {COORDINATE(17, 14), COORDINATE(1, 11)}, {COORDINATE(17, 15), COORDINATE(1, 2)},
    {COORDINATE(17, 18), COORDINATE(1, 9)},  {COORDINATE(17, 21), COORDINATE(1, 5)},
    {COORDINATE(18, 14), COORDINATE(7, 11)}, {COORDINATE(18, 17), COORDINATE(7, 3)},
    {COORDINATE(18, 20), COORDINATE(7, 8)},  {COORDINATE(18, 23), COORDINATE(7, 6)},
};

static uint32_t in_row(uint32_t column)
{
    return column < WEST_COLUMNS ? column + 1 : column + 3;
}

static uint32_t row_by_row(uint32_t reader)
{
    return COORDINATE(in_row(reader % COLUMNS), 2 + reader / COLUMNS);
}

static uint32_t beside_bank(uint32_t reader)
{
    uint32_t neighbour = banks[reader % BANKS].neighbour;
    return COORDINATE(in_row(COORDINATE_X(neighbour) - 1 + reader / BANKS), COORDINATE_Y(neighbour));
}

typedef uint32_t placement(uint32_t reader);

static struct outcome run_readers(uint32_t n_readers, uint32_t n_banks, placement *place, struct task task)
{
    struct rig rig;
    rig_open(&rig);
    for (uint32_t reader = 0; reader < n_readers; reader++) {
        task.remote = coordinate_packed(banks[reader % n_banks].port);
        rig_assign(&rig, place(reader), task);
    }
    return rig_run(&rig);
}

/* All the bytes, over the slowest reader's time. */
static double read_banks(uint32_t n_readers, uint32_t n_banks, placement *place, struct task task)
{
    return CARD_GIGAHERTZ * n_readers * task.count * task.bytes / run_readers(n_readers, n_banks, place, task).slowest;
}

static const struct task mebibyte_at_once = {.kind = READ_BATCHES, .count = 256, .bytes = 4096, .depth = 256};

double read_one_bank(uint32_t n_readers)
{
    return read_banks(n_readers, 1, row_by_row, mebibyte_at_once);
}

double read_all_banks(uint32_t n_readers)
{
    return read_banks(n_readers, BANKS, row_by_row, mebibyte_at_once);
}

double fastest_of_one_bank(uint32_t n_readers)
{
    return run_readers(n_readers, 1, row_by_row, mebibyte_at_once).fastest;
}

/* Its tensor is 8192 x 8192 bf16. */
static struct task share_of_tensor(enum task_kind kind, uint32_t bytes, uint32_t depth)
{
    return (struct task){.kind = kind, .count = 16 * MEBIBYTE / bytes, .bytes = bytes, .depth = depth};
}

double read_tiles_from_first_row(uint32_t depth)
{
    return read_banks(BANKS, BANKS, row_by_row, share_of_tensor(READ_BATCHES, 2048, depth));
}

double read_packets_from_first_row(uint32_t depth)
{
    return read_banks(BANKS, BANKS, row_by_row, share_of_tensor(READ_RING, 16384, depth));
}

double read_packets_beside_banks(uint32_t depth)
{
    return read_banks(BANKS, BANKS, beside_bank, share_of_tensor(READ_RING, 16384, depth));
}

/* Llama 3.1 8B's gate matrix, 4096 x 14336. */
double multiply_beside_banks(uint32_t readers_per_bank)
{
    uint32_t n_readers = BANKS * readers_per_bank;
    uint32_t n_blocks = 4096 / 32 * 14336 / 32 * WEIGHT_TILE_BYTES / BLOCK_BYTES;
    struct task task = {.kind = MATMUL, .count = n_blocks / n_readers, .bytes = BLOCK_BYTES, .depth = 3};
    return read_banks(n_readers, BANKS, beside_bank, task);
}

/* ---- Between cores ---- */

static double run_on_first_core(enum task_kind kind, uint32_t remote, uint32_t count, uint32_t bytes, uint32_t depth)
{
    struct rig rig;
    rig_open(&rig);
    rig_assign(&rig, FIRST_CORE, (struct task){kind, coordinate_packed(remote), count, bytes, depth});
    if (kind == WRITE_LATENCY)
        rig_assign(&rig, remote, (struct task){ECHO, coordinate_packed(FIRST_CORE), count, bytes, depth});
    return rig_run(&rig).first;
}

double issue_reads(uint32_t count)
{
    return run_on_first_core(READ_BATCHES, LAST_IN_FIRST_ROW, count, 64, count) / count;
}

double write_to_one_core(uint32_t n_writers)
{
    struct rig rig;
    rig_open(&rig);
    struct task task = {WRITE_BATCH, coordinate_packed(COORDINATE(7, 2)), .count = 64, .bytes = 4096, .depth = 64};
    for (uint32_t writer = 0; writer < n_writers; writer++)
        rig_assign(&rig, COORDINATE(1 + writer, 11 - writer), task);
    return rig_run(&rig).slowest;
}

double read_latency(uint32_t core)
{
    return run_on_first_core(READ_LATENCY, core, LATENCY_TRIES, 16, 1);
}

double write_latency(uint32_t core)
{
    return run_on_first_core(WRITE_LATENCY, core, LATENCY_TRIES, 16, 1);
}

double stream_between_cores(uint32_t bytes)
{
    const uint32_t count = 1024;
    return count * bytes / run_on_first_core(READ_STREAM, COORDINATE(2, 2), count, bytes, count);
}

/* ---- Within a core ---- */

double multiply_tiles(uint32_t phases)
{
    const uint32_t count = 256;
    return run_on_first_core(MULTIPLY, 0, count, 0, phases) / count;
}

/* ---- From the host ---- */

static double time_write(struct card *card, uint32_t core)
{
    ingot_error err;
    const uint32_t word = 1;
    double start = card->link->ops->modelled_time(card->link).seconds;
    assert_ok(card_write(card, core, INBOX, &word, sizeof word, &err));
    return (card->link->ops->modelled_time(card->link).seconds - start) * 1e6;
}

struct write_times {
    double first, second;
};

/* Only the first of two writes to a core has to aim a window at it. */
static struct write_times write_twice(void)
{
    struct rig rig;
    struct write_times times;
    rig_open(&rig);
    times.first = time_write(&rig.card, LAST_IN_FIRST_ROW);
    times.second = time_write(&rig.card, LAST_IN_FIRST_ROW);
    card_close(&rig.card);
    return times;
}

double ring_doorbell(uint32_t unused)
{
    (void)unused;
    return write_twice().second;
}

double aim_window(uint32_t unused)
{
    (void)unused;
    struct write_times times = write_twice();
    return times.first - times.second;
}
