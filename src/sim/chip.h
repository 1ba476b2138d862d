/* The whole chip, as its parts see each other. */
#pragma once

#include <setjmp.h>

#include "base/numeric.h"
#include "sim/coprocessor.h"
#include "sim/hart.h"
#include "sim/noc.h"
#include "sim/sim.h"

enum { L1_SIZE = 1536 << 10, L1_LINES = L1_SIZE / LINE_BYTES, CORES = 120, WINDOWS = 202, OUTBOUND_REGIONS = 16 };
enum { MOST_WRITABLE_REGIONS = 16, MOST_FUNCTIONS = 512 };

/* Nothing on one tile can affect another sooner than this, so within such a slice of time each runs on its own. */
enum { SLICE_CYCLES = 40 };

/* What the hazard checks know of each 16 bytes of L1. */
struct l1_shadow {
    uint16_t readers[L1_LINES], writers[L1_LINES]; /* unfinished */
    bool written[L1_LINES];
    /* A processor learns that a unit has finished only from a drain: the count from which each line is free. */
    uint32_t drains, unpacked[L1_LINES], packed[L1_LINES];
};

struct tile {
    struct sim *sim;
    uint32_t index;
    uint32_t x, y; /* translated */
    struct place place;
    uint8_t *l1;
    struct l1_shadow *shadow; /* NULL without checks */
    bool has_run;

    cycle turn_ends; /* the processor that runs may touch what others see until this time */
    struct events inbox;
    uint32_t reset_bits;
    uint32_t entries[HART_COUNT], entry_overrides; /* where each processor starts, if its bit is set */
    struct niu nius[NOCS];
    struct hart harts[HART_COUNT];
    struct coprocessor coprocessor;
};

struct span_of_l1 {
    uint32_t address, bytes;
    const char *name;
};

struct sim {
    struct sim_options options;
    uint64_t random;
    cycle now; /* everything before this has happened */
    cycle next_due[CORES];
    struct events network;
    bool host_was_written;

    struct actor actor;
    jmp_buf stop;
    char report[400];

    struct tile *tiles;
    uint32_t n_banks;
    struct dram_bank banks[BANKS];
    struct router routers[NOCS][NOC_ROWS][NOC_COLUMNS];
    struct packet *free_packets, *packets;

    uint32_t windows[WINDOWS][3];
    uint32_t outbound[OUTBOUND_REGIONS][9];
    double pcie_free;
    uint64_t host_address;
    uint8_t *host_memory;
    size_t host_bytes;

    uint32_t n_writable, n_functions;
    struct span_of_l1 writable[MOST_WRITABLE_REGIONS], functions[MOST_FUNCTIONS];
};

/* ---- report.c ---- */

/* Stops for good, blaming sim->actor. Returns to the public function that is running, through sim->stop. */
__attribute__((format(printf, 2, 3))) _Noreturn void stop(struct sim *sim, const char *format, ...);

#define HAZARD_IF(sim, condition, ...)                   \
    do {                                                 \
        if ((sim)->options.check_hazards && (condition)) \
            stop((sim), __VA_ARGS__);                    \
    } while (0)

/* ---- sim.c ---- */

uint64_t next_random(struct sim *sim);
void fill_with_garbage(struct sim *sim, void *memory, size_t bytes); /* only with checks */
bool run_until(struct sim *sim, cycle end, bool or_host_write);
void schedule_on_network(struct sim *sim, cycle due, event_handler *handler, struct packet *packet);
void schedule_on_tile(struct tile *tile, cycle due, event_handler *handler, struct packet *packet);

/* ---- tile.c ---- */

void tile_run(struct tile *tile, cycle end);
void hart_resume(struct tile *tile, struct hart *hart, cycle time);
void tile_write_register(struct tile *tile, uint32_t address, uint32_t value); /* from the host */
uint32_t tile_read_register(struct tile *tile, uint32_t address);

/* ---- board.c ---- */

void board_lay_out(struct sim *sim);
struct endpoint find_endpoint(struct sim *sim, uint32_t packed_coordinate); /* stops if there is none */
struct tile *tile_at(struct sim *sim, struct place place);                  /* NULL if it is no working core */
uint32_t management_read(struct sim *sim, uint64_t address);
uint8_t *bank_memory(struct sim *sim, struct endpoint bank, uint32_t noc, uint64_t address, uint32_t bytes, bool reads);

/* ---- pci.c ---- */

uint8_t *host_memory(struct sim *sim, uint64_t noc_address, uint32_t bytes);

/* ---- l1.c ---- */

enum access { READING, WRITING };

uint8_t *l1_memory(struct tile *tile, uint64_t address, uint32_t bytes); /* stops if it is out of range */

/* Reports an access that meets an unfinished one, or a write to where none is allowed. `what` names the access. */
void l1_check(struct tile *tile, uint32_t address, uint32_t bytes, enum access access, const char *what);

/* The same, and the access then counts as unfinished until it is released. */
void l1_hold(struct tile *tile, uint32_t address, uint32_t bytes, enum access access, const char *what);
void l1_release(struct tile *tile, uint32_t address, uint32_t bytes, enum access access);

/* The same for an unpacker or the packer. What they release is free for each other, and for the rest after a drain. */
void l1_hold_for_unit(struct tile *tile, uint32_t address, uint32_t bytes, enum access access);
void l1_release_from_unit(struct tile *tile, uint32_t address, uint32_t bytes, enum access access);
void l1_note_drain(struct tile *tile);

void l1_note_write(struct tile *tile, uint32_t address, uint32_t bytes);
void l1_fill_with_garbage(struct tile *tile); /* what nothing has written yet */
