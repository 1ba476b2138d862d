#include "tensix/kernels/feed.h"

#include "tensix/kernels/job.h"
#include "tensix/kernels/prefetch.h"
#include "tensix/kernels/ring.h"

enum { FEED_COUNT = RING_CACHE + 1, BLOCKS_IN_FLIGHT = 4 };

_Static_assert(FEED_COUNT *BLOCKS_IN_FLIGHT <= TAG_DIRECT, "each block in flight needs its own tag");

static struct feed {
    uint32_t closed, pushed; /* blocks, ever */
    uint32_t block_pages;    /* changes only between jobs, when nothing is in flight */
    uint32_t reads;          /* into the open block */
} feeds[FEED_COUNT];

static uint32_t tag_of(enum ring_id ring, uint32_t block)
{
    return ring * BLOCKS_IN_FLIGHT + block % BLOCKS_IN_FLIGHT;
}

static bool has_landed(enum ring_id ring, uint32_t block)
{
    return noc_reads_landed(ring == RING_OPERANDS ? NOC_CORES : NOC_MEMORY, tag_of(ring, block));
}

void keep_feeding(void)
{
    for (enum ring_id ring = 0; ring < (enum ring_id)FEED_COUNT; ring++) {
        struct feed *feed = &feeds[ring];
        if (feed->pushed != feed->closed && has_landed(ring, feed->pushed)) {
            feed->pushed++;
            ring_push(ring, feed->block_pages);
        }
    }
    prefetch_advance();
}

bool feed_has_room(enum ring_id ring, uint32_t pages)
{
    return feeds[ring].closed - feeds[ring].pushed < BLOCKS_IN_FLIGHT && ring_has_room(ring, pages);
}

uint32_t feed_open(enum ring_id ring, uint32_t pages)
{
    feeds[ring].block_pages = pages;
    feeds[ring].reads = 0;
    return ring_take_room(ring, pages);
}

uint32_t feed_await_room(enum ring_id ring, uint32_t pages)
{
    WAIT_UNTIL(feed_has_room(ring, pages));
    return feed_open(ring, pages);
}

void feed_read(enum ring_id ring, struct remote from, uint32_t to, uint32_t bytes)
{
    struct feed *feed = &feeds[ring];
    if (++feed->reads % MAX_READS_PER_TAG == 0)
        while (!has_landed(ring, feed->closed))
            continue;
    noc_read(from, to, bytes, tag_of(ring, feed->closed));
}

void feed_close(enum ring_id ring)
{
    feeds[ring].closed++;
}

static uint32_t operand_block, operand_bytes; /* the open block, and how much of it is taken */

void gather(struct remote from, uint32_t strips)
{
    if (operand_bytes == 0)
        operand_block = feed_await_room(RING_OPERANDS, 1);
    feed_read(RING_OPERANDS, from, operand_block + operand_bytes, strips * STRIP_BYTES);
    operand_bytes += TILE_BYTES;
    if (operand_bytes == OPERAND_BLOCK_BYTES)
        gather_end();
}

void gather_tile(struct value value, uint32_t tile)
{
    gather(in_value(value, tile, job.first_strip * STRIP_BYTES), job.strips);
}

void gather_end(void)
{
    if (operand_bytes > 0)
        feed_close(RING_OPERANDS);
    operand_bytes = 0;
}
