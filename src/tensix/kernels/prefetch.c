#include "tensix/kernels/prefetch.h"

#include "tensix/kernels/feed.h"
#include "tensix/protocol/ops.h"

static uint32_t descriptors_left;
static struct weight_stream stream; /* its address moves on as blocks are fetched */
static uint32_t pass, item;

void prefetch_start(void)
{
    descriptors_left = core->n_descriptors;
}

bool prefetch_finished(void)
{
    return descriptors_left == 0 && pass == stream.passes;
}

/* Passes over exactly the descriptors that the reader will skip when it gets there. */
static void look_at_next_descriptor(void)
{
    const struct descriptor *descriptor = queued(core->n_descriptors - descriptors_left--);
    if (has_weights(descriptor) && step_job(step_record(), descriptor).strips > 0 &&
        descriptor_check(core, step_record(), descriptor) == ACCEPTED) {
        stream = descriptor_weights(core, descriptor);
        pass = stream.items > 0 ? 0 : stream.passes;
    }
}

static void fetch_block(void)
{
    uint32_t item_bytes = weight_item_bytes(&stream, pass);
    uint32_t items = MIN(WEIGHT_BLOCK_BYTES / item_bytes, stream.items - item);
    feed_read(RING_WEIGHTS, in_own_bank(stream.address), feed_open(RING_WEIGHTS, 1), items * item_bytes);
    feed_close(RING_WEIGHTS);
    stream.address += items * item_bytes;
    item += items;
    if (item == stream.items) {
        item = 0;
        pass++;
    }
}

void prefetch_advance(void)
{
    if (pass < stream.passes) {
        if (feed_has_room(RING_WEIGHTS, 1))
            fetch_block();
    } else if (descriptors_left > 0) {
        look_at_next_descriptor();
    }
}
