/* The published experiments, set up as their authors did. Each varies one number, and returns its figure. */
#pragma once

#include <stdint.h>

typedef double experiment(uint32_t variable);

/* mesham/tt-sim's dramratebench, in GB/s, for so many readers. */
experiment read_one_bank, read_all_banks;
experiment fastest_of_one_bank; /* in cycles; it tells how many requests the routers and the bank can hold */

/* tt-metal's bh_dram_read, in GB/s, for so many reads in flight. */
experiment read_tiles_from_first_row, read_packets_from_first_row, read_packets_beside_banks;

/* In the manner of tt-metal's DRAM-sharded matmul, in GB/s of weights, for so many readers to a bank. */
experiment multiply_beside_banks;

/* mesham/tt-sim's nocreadbench: cycles for each of so many small reads. */
experiment issue_reads;

/* mesham/tt-sim's nocbench: cycles for so many writers on one route to finish. */
experiment write_to_one_core;

/* tt-npe's figures: cycles to the core at a coordinate from the one at (1, 2); bytes a cycle in reads of a size. */
experiment read_latency, write_latency, stream_between_cores;

/* Cycles for a product in so many phases. */
experiment multiply_tiles;

/* Microseconds for the host to write a word, and to aim a window; the variable is unused. */
experiment ring_doorbell, aim_window;
