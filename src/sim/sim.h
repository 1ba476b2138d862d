/* A virtual Blackhole, as a PCI device. It runs RISC-V programs and the Tensix instructions that they issue, bit for
 * bit, and models how long that takes. It knows hardware only.
 *
 * Whatever it does not simulate, and with `check_hazards` whatever might go wrong on a card, stops it for good with a
 * report. It never prints or exits. One thread at a time may use it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sim_board { SIM_P150, SIM_P100 };

struct sim_options {
    enum sim_board board;
    bool check_hazards;   /* also starts from garbage, and lands transfers late and out of order */
    uint64_t seed;        /* for both */
    bool skip_arithmetic; /* the coprocessor takes the same time, but moves and computes nothing */
};

struct sim *sim_create(struct sim_options options); /* NULL if out of memory */
void sim_destroy(struct sim *sim);

/* Why it stopped, in one line that names the core, the processor and the function; NULL if it has not. */
const char *sim_report(const struct sim *sim);

/* ---- The PCI device. Each access takes the host's time, during which the chip runs. ---- */

enum sim_bar { SIM_BAR0, SIM_BAR2 }; /* windows and their registers; the outbound address map */

void sim_read(struct sim *sim, enum sim_bar bar, uint64_t offset, void *data, uint32_t bytes);
void sim_write(struct sim *sim, enum sim_bar bar, uint64_t offset, const void *data, uint32_t bytes);

/* The one run of host memory that the chip may reach, at `bus_address`. No bytes takes it away. */
void sim_map_host(struct sim *sim, uint64_t bus_address, void *memory, size_t bytes);

/* ---- Time ---- */

/* Runs for about `seconds`, or until the chip writes to host memory. False if nothing on it can move any more. */
bool sim_run(struct sim *sim, double seconds);

/* For a host that is waiting when sim_run returns false: stops with a report of who waits for what. */
void sim_declare_deadlock(struct sim *sim);

double sim_seconds(const struct sim *sim);
double sim_dram_busy_seconds(const struct sim *sim); /* the mean over the banks */

/* ---- What the host may tell it about a program, for checks and reports ---- */

void sim_forget_program(struct sim *sim);

/* Once there is one such region, cores may write to no other part of any core's L1. */
void sim_allow_writes(struct sim *sim, uint32_t address, uint32_t bytes);

/* `name` must outlive the simulator. */
void sim_name_function(struct sim *sim, uint32_t address, uint32_t bytes, const char *name);
