/* The mover's ends of the rings. It fills a block with any number of reads, and goes on to the next: blocks are
 * pushed as they land, whenever it waits for anything. */
#pragma once

#include "tensix/kernels/job.h"

void keep_feeding(void);
bool feed_is_idle(void);
bool feed_has_tag(void); /* to read into a block that was opened before the last one closed */

#define FEED_UNTIL(condition) WAIT_UNTIL((keep_feeding(), (condition)))

/* Waits for room, and returns the block's address. */
uint32_t feed_open(enum ring_id ring, uint32_t bytes);
void feed_read(struct remote from, uint32_t to, uint32_t bytes);
/* The first `bytes` of a walk's next tiles, one after another. */
void feed_tiles(struct tile_walk *walk, uint32_t tiles, uint32_t to, uint32_t bytes);
/* Both halves of some rows of one strip, from each of them. */
void feed_rows(struct tile_walk *walk, uint32_t tiles, uint32_t to, uint32_t tile_bytes, uint32_t rows);
/* As feed_tiles, for a value that every core gathers whole. Rows past the job's may be left stale. */
void feed_live_rows(struct tile_walk *walk, uint32_t tiles, uint32_t to, uint32_t bytes);
void feed_await_reads(void); /* of the open block, which may have only MAX_READS_PER_TAG in flight */
void feed_close(enum ring_id ring);

/* The job's strips of one of the team's tiles: for take_fed_tile, and for take_tile. */
void feed_tile(struct value value, uint32_t tile);
void feed_unless_own(struct value value, uint32_t tile);

/* Waits for compute's next result. It stays until the writes that follow have landed. */
uint32_t next_result(uint32_t bytes);

/* All that were taken. This must come before any wait for compute to get past a result that has not been taken yet. */
void give_back_results(void);
