/* One of a core's five RISC-V processors. */
#pragma once

#include "sim/events.h"
#include "sim/timing.h"

enum hart_id { HART_B, HART_T0, HART_T1, HART_T2, HART_NC, HART_COUNT };

enum hart_state {
    HART_IN_RESET,
    HART_RUNNING,
    HART_ASLEEP,  /* in a loop that only a change to a word that it reads can end */
    HART_BLOCKED, /* by its coprocessor thread */
};

enum {
    REGISTERS = 32,
    DISCARD_REGISTER = REGISTERS, /* stands for x0 as a destination */
    LINE_BYTES = 16,
    LINE_WORDS = LINE_BYTES / 4,
    DATA_CACHE_LINES = 4,
    MOST_CODE_LINES = COMPUTE_CODE_CACHE / LINE_BYTES,
    MOST_LOCAL_RAM = 8192,
    PREDICTOR_ENTRIES = 128,
    MOST_WATCHES = 48,
    UNSETTLED_STORES = 8,
};

struct instruction {
    uint8_t operation; /* enum operation */
    uint8_t rd, rs1, rs2;
    uint32_t immediate;
};

/* Finds polling loops: the processor comes back to the same state, having changed nothing outside itself. */
struct spin {
    bool disturbed; /* it has changed something, or looked at a clock */
    bool refreshed; /* it has read past its data cache */
    uint32_t misses, patience;
    uint32_t pc;
    uint64_t ram_digest;
    cycle since, period;
    uint32_t n_watches;
    struct watch {
        const uint32_t *word;
        uint32_t seen;
    } watches[MOST_WATCHES];
    uint32_t x[REGISTERS];
};

struct hart {
    enum hart_state state;
    enum hart_id id;
    uint32_t pc;
    cycle time;
    uint32_t x[REGISTERS + 1];
    cycle ready[REGISTERS + 1];
    cycle loads_done, stores_done;

    struct data_line {
        uint32_t number; /* address / LINE_BYTES + 1; 0 if empty */
        bool outdated;   /* a transfer or the packer has overwritten it in L1 */
        uint32_t words[LINE_WORDS];
    } data_cache[DATA_CACHE_LINES];
    uint32_t next_victim;

    uint32_t unsettled[UNSETTLED_STORES]; /* the latest L1 stores that it has not read back */
    uint32_t n_unsettled;
    uint32_t last_store;
    bool has_fenced;     /* since its last L1 store */
    uint8_t unconfirmed; /* bit n: it has started a request on NoC n, and not read the register back */

    uint64_t ram_digest;
    struct spin spin;

    uint32_t code_lines, last_missed_line;
    uint32_t code_line_numbers[MOST_CODE_LINES]; /* as for the data cache */
    uint8_t branch_history[PREDICTOR_ENTRIES];
    uint32_t jump_targets[PREDICTOR_ENTRIES];
    struct instruction code[MOST_CODE_LINES][LINE_WORDS];
    uint8_t ram[MOST_LOCAL_RAM];
};

struct tile;

void hart_release(struct hart *hart, uint32_t pc, cycle now);

/* Runs until it must let something else on the tile go first. */
void hart_run(struct tile *tile, struct hart *hart);

/* hart_memory.c. False, having done nothing, if the access must wait: it is not this processor's turn, or it is
 * blocked. The processor's time may move on. */
bool hart_load(struct tile *tile, struct hart *hart, uint32_t address, uint32_t bytes, uint32_t *value, cycle *ready);
bool hart_store(struct tile *tile, struct hart *hart, uint32_t address, uint32_t bytes, uint32_t value);
bool hart_push(struct tile *tile, struct hart *hart, uint32_t word, bool is_in_line); /* a Tensix instruction */
void hart_fence(struct hart *hart);

/* spin.c */
void spin_watch(struct hart *hart, const uint32_t *word, uint32_t seen);
bool spin_falls_asleep(struct tile *tile, struct hart *hart); /* at each jump backwards */
void wake_watchers(struct tile *tile, cycle now);             /* after any change that a processor could see */
