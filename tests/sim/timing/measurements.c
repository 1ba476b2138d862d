/* The timing model against what others have measured on cards. docs/timing.md has the sources. */
#include <stdbool.h>

#include "base/numeric.h"
#include "experiments.h"
#include "tensix/protocol/layout.h"
#include "testing.h"

#define TOLERANCE 0.15
#define DRAM_MOST_EXCESS 0.03

enum unit { DRAM_RATE, NOC_RATE, CYCLES, MICROSECONDS };

static const char *const unit_names[] = {"GB/s", "B/cycle", "cycles", "us"};

static const struct measurement {
    const char *name;
    experiment *run;
    uint32_t variable;
    enum unit unit;
    double on_card;
} measurements[] = {
    {"one bank, 1 reader", read_one_bank, 1, DRAM_RATE, 62.5},
    {"one bank, 120 readers", read_one_bank, 120, DRAM_RATE, 63.6},
    {"one bank, fastest of 4", fastest_of_one_bank, 4, CYCLES, 63837},
    {"one bank, fastest of 8", fastest_of_one_bank, 8, CYCLES, 62670},
    {"one bank, fastest of 12", fastest_of_one_bank, 12, CYCLES, 59995},
    {"one bank, fastest of 16", fastest_of_one_bank, 16, CYCLES, 107214},
    {"one bank, fastest of 48", fastest_of_one_bank, 48, CYCLES, 102083},
    {"8 banks, 2 readers", read_all_banks, 2, DRAM_RATE, 125},
    {"8 banks, 4 readers", read_all_banks, 4, DRAM_RATE, 200},
    {"8 banks, 8 readers", read_all_banks, 8, DRAM_RATE, 254},
    {"8 banks, 12 readers", read_all_banks, 12, DRAM_RATE, 232},
    {"8 banks, 16 readers", read_all_banks, 16, DRAM_RATE, 287},
    {"8 banks, 24 readers", read_all_banks, 24, DRAM_RATE, 279},
    {"8 banks, 32 readers", read_all_banks, 32, DRAM_RATE, 321},
    {"8 banks, 48 readers", read_all_banks, 48, DRAM_RATE, 261},
    {"8 banks, 120 readers", read_all_banks, 120, DRAM_RATE, 303},
    {"first row, 8 tiles at a time", read_tiles_from_first_row, 8, DRAM_RATE, 188},
    {"first row, 16 KiB, 1 in flight", read_packets_from_first_row, 1, DRAM_RATE, 186},
    {"first row, 16 KiB, 2 in flight", read_packets_from_first_row, 2, DRAM_RATE, 344},
    {"first row, 16 KiB, 8 in flight", read_packets_from_first_row, 8, DRAM_RATE, 344},
    {"beside the banks, 2 in flight", read_packets_beside_banks, 2, DRAM_RATE, 500},
    {"matmul, 1 reader a bank", multiply_beside_banks, 1, DRAM_RATE, 0.55 * 512},
    {"matmul, 2 readers a bank", multiply_beside_banks, 2, DRAM_RATE, 0.90 * 512},
    {"each of 64 small reads", issue_reads, 64, CYCLES, 50.6},
    {"each of 128 small reads", issue_reads, 128, CYCLES, 48.8},
    {"1 writer to a core", write_to_one_core, 1, CYCLES, 4617},
    {"6 writers to a core", write_to_one_core, 6, CYCLES, 25534},
    {"read, own core", read_latency, COORDINATE(1, 2), CYCLES, 65},
    {"read, same column", read_latency, COORDINATE(1, 7), CYCLES, 177},
    {"read, same row", read_latency, COORDINATE(6, 2), CYCLES, 217},
    {"read, elsewhere", read_latency, COORDINATE(6, 7), CYCLES, 329},
    {"write, 1 hop", write_latency, COORDINATE(2, 2), CYCLES, 40 + 11 * 1},
    {"write, 10 hops", write_latency, COORDINATE(6, 7), CYCLES, 40 + 11 * 10},
    {"write, 24 hops", write_latency, COORDINATE(14, 11), CYCLES, 40 + 11 * 24},
    {"transfers of 128 B", stream_between_cores, 128, NOC_RATE, 6.0},
    {"transfers of 512 B", stream_between_cores, 512, NOC_RATE, 24.2},
    {"transfers of 1 KiB", stream_between_cores, 1024, NOC_RATE, 48.0},
    {"transfers of 2 KiB", stream_between_cores, 2048, NOC_RATE, 57.7},
    {"transfers of 16 KiB", stream_between_cores, 16384, NOC_RATE, 60.9},
    {"tile product, 1 phase", multiply_tiles, 1, CYCLES, 16},
    {"tile product, 2 phases", multiply_tiles, 2, CYCLES, 32},
    {"tile product, 3 phases", multiply_tiles, 3, CYCLES, 48},
    {"tile product, 4 phases", multiply_tiles, 4, CYCLES, 64},
    {"doorbell", ring_doorbell, 0, MICROSECONDS, 1.4},
    {"aiming a window", aim_window, 0, MICROSECONDS, 9},
};

/* The card's 90% is of a whole op of tt-metal's, whose other work is not in our kernel (docs/timing.md). */
static bool is_known_to_be_fast(const struct measurement *row)
{
    return row->run == multiply_beside_banks && row->variable > 1;
}

static void test_measurement(void **state)
{
    const struct measurement *row = *state;
    double modelled = row->run(row->variable);
    double excess = modelled / row->on_card - 1;
    print_message("| %-30s | %-7s | %8.1f | %8.1f | %+5.1f%% |\n", row->name, unit_names[row->unit], row->on_card,
                  modelled, 100 * excess);
    assert_true(fabs(excess) <= TOLERANCE);
    if (row->unit != DRAM_RATE || excess <= DRAM_MOST_EXCESS)
        return;
    if (!is_known_to_be_fast(row))
        fail_msg("a DRAM rate may be at most %.0f%% fast", 100 * DRAM_MOST_EXCESS);
    skip(); /* so that it never counts as met */
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(measurements)];
    for (size_t i = 0; i < COUNT_OF(measurements); i++)
        tests[i] =
            (struct CMUnitTest){measurements[i].name, test_measurement, .initial_state = (void *)&measurements[i]};
    print_message("| %-30s | %-7s | %8s | %8s | %6s |\n", "Measurement", "Unit", "Card", "Model", "Off by");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
