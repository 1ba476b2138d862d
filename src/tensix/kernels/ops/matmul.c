/* The matmul of a narrow step. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/ops/streamed.h"

static struct stream stream_of(const struct matmul *matmul)
{
    return (struct stream){RING_WEIGHTS, all_strips(), keeps_input(matmul), own_first_item(matmul)};
}

static enum ring_id ring_of(const struct matmul *matmul, uint32_t index)
{
    return matmul->kept ? ring_of_stripe(matmul, index, own_share(here.crew, matmul->out, matmul->out_tiles).count)
                        : RING_WEIGHTS;
}

void matmul_fetch(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles) {
        enum ring_id ring = ring_of(&matmul, index);
        FOR_EACH_STREAMED (item, matrix, &matmul, own_first_item(&matmul))
            fetch(ring, item_extent(&matmul, matrix, tile, item));
    }
}

void matmul_move(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    struct stream stream = stream_of(&matmul);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles) {
        if (index == 0 || !stream.keeps_input)
            stream_feed(&matmul, stream, matmul.in);
        if (matmul.ending == ENDING_ADD)
            feed_tile(matmul.addend, tile);
    }
}

void matmul_compute(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    struct stream stream = stream_of(&matmul);
    struct ring_place input = ring_ends[RING_BULK].place;
    stream_start(&matmul);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles) {
        if (stream.keeps_input)
            ring_ends[RING_BULK].place = input;
        stream.ring = ring_of(&matmul, index);
        stream_clear_sums(&matmul);
        stream_add(&matmul, stream);
        stream_end_sums(&matmul);
        put_tile(matmul.out, index, SUMS);
    }
    give_back_after_turn(1 << RING_BULK);
}
