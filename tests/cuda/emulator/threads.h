/* A GPU's threads as coroutines. Warps run in a seeded random order, each for as long as it can, and lanes forward or
 * backward: so a missing barrier gives a wrong answer. */
#pragma once

#include "cuda/protocol/stage.h"

enum { EMULATED_BLOCKS = 3 };

/* What lanes hand each other. */
struct meeting {
    uint32_t words[LANES];
    float a[16][16], b[8][16];
};

extern struct emulated_thread {
    uint32_t index, block;
    void *shared;
} * current_thread;

/* Returns when every thread has. Aborts on a deadlock, or if a warp's lanes meet for different things. */
void run_grid(void (*kernel)(const struct pass *pass), const struct pass *pass);

/* Where this lane leaves its part of the warp's next meeting. After meet_warp it holds all the lanes' parts. */
struct meeting *next_meeting(void);
void meet_warp(int purpose);
void meet_block(void);
void let_others_run(void);

/* A copy lands as late as it may. */
void queue_copy(void *to, const void *from);
void close_copy_group(void);
void land_all_but_last_group(void);
