#include "tensix/kernels/feed.h"

#include "tensix/kernels/ring.h"

/* Each block in flight has a tag of its own. */
static struct {
    enum ring_id ring;
    uint32_t passed;
} flights[FEED_TAGS];
static uint32_t closed, pushed; /* blocks, ever */

bool feed_is_idle(void)
{
    return pushed == closed;
}

bool feed_has_tag(void)
{
    return closed - pushed < FEED_TAGS;
}

void keep_feeding(void)
{
    for (; !feed_is_idle() && noc_reads_landed(pushed % FEED_TAGS); pushed++)
        mailbox->rings[flights[pushed % FEED_TAGS].ring].pushed = flights[pushed % FEED_TAGS].passed;
}

uint32_t feed_open(enum ring_id ring, uint32_t bytes)
{
    uint32_t address = ring_advance(ring, bytes);
    FEED_UNTIL(feed_has_tag() && ring_has_room(ring));
    return address;
}

__attribute__((noinline)) void feed_read(struct remote from, uint32_t to, uint32_t bytes)
{
    noc_read(from, to, bytes, closed % FEED_TAGS);
}

__attribute__((noinline)) static void read_tiles(struct tile_walk *walk, uint32_t tiles, uint32_t to, uint32_t stride,
                                                 uint32_t bytes)
{
    struct tile_walk near = *walk;
    if (!noc_run_begin(bytes, closed % FEED_TAGS))
        return;
    for (uint32_t end = to + tiles * stride; to < end; to += stride)
        noc_run_read(tile_walk_next(&near), to);
    noc_run_end();
    *walk = near;
}

void feed_tiles(struct tile_walk *walk, uint32_t tiles, uint32_t to, uint32_t bytes)
{
    read_tiles(walk, tiles, to, bytes, bytes);
}

__attribute__((noinline)) void feed_rows(struct tile_walk *walk, uint32_t tiles, uint32_t to, uint32_t tile_bytes,
                                         uint32_t rows)
{
    struct tile_walk near = *walk;
    if (!noc_run_begin(rows * HALF_ROW_BYTES, closed % FEED_TAGS))
        return;
    for (; tiles > 0; tiles--, to += tile_bytes) {
        struct remote from = tile_walk_next(&near);
        noc_run_read(from, to);
        noc_run_read(moved_by(from, HALF_STRIP_BYTES), to + HALF_STRIP_BYTES);
    }
    noc_run_end();
    *walk = near;
}

/* Empty rows would crowd the weights on the NoC, so those at the end of a lone strip are left out. */
void feed_live_rows(struct tile_walk *walk, uint32_t tiles, uint32_t to, uint32_t bytes)
{
    read_tiles(walk, tiles, to, bytes, job.rows < STRIP_ROWS ? half_row_offset(job.rows, 1) : bytes);
}

void feed_await_reads(void)
{
    FEED_UNTIL(noc_reads_landed(closed % FEED_TAGS));
}

void feed_close(enum ring_id ring)
{
    flights[closed % FEED_TAGS].ring = ring;
    flights[closed++ % FEED_TAGS].passed = ring_ends[ring].place.passed;
}

void feed_tile(struct value value, uint32_t tile)
{
    struct tile_walk walk = tile_walk_from(value, tile);
    feed_live_rows(&walk, 1, feed_open(RING_TILES, job_bytes()), job_bytes());
    feed_close(RING_TILES);
}

void feed_unless_own(struct value value, uint32_t tile)
{
    if (owner_of(here.crew, value, tile) != here.crew->member)
        feed_tile(value, tile);
}

void give_back_results(void)
{
    FEED_UNTIL(noc_writes_landed());
    ring_pop(RING_RESULTS);
}

uint32_t next_result(uint32_t bytes)
{
    const struct ring_end *end = &ring_ends[RING_RESULTS];
    if (end->place.passed - mailbox->rings[RING_RESULTS].popped + 2 * bytes > end->ring.bytes)
        give_back_results();
    uint32_t address = ring_advance(RING_RESULTS, bytes);
    FEED_UNTIL(ring_is_filled(RING_RESULTS));
    return address;
}
