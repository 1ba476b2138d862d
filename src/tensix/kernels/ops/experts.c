/* The matmuls of the experts on the roster: see protocol/experts.h. */
#include "tensix/protocol/experts.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/ops/streamed.h"

static const struct roster *roster(void)
{
    return (const struct roster *)here.mode->roster.address;
}

/* The bounds hold anyway, unless the route's descriptor is at odds with this one. */
static uint32_t call_count(const struct matmul *matmul)
{
    return MIN(roster()->count, matmul->most_calls);
}

static void fetch_stripe(const struct matmul *matmul, uint32_t call, uint32_t tile, uint32_t first_item,
                         uint32_t flights)
{
    uint32_t stripe = MIN(roster()->calls[call].expert, matmul->experts - 1U) * matmul->out_tiles + tile;
    FOR_EACH_STREAMED (item, matrix, matmul, first_item)
        fetch_expert(item_extent(matmul, matrix, stripe, item), flights);
}

/* ---- To the experts ----
 *
 * Which core has an expert's tile depends on the other rows, so all start at the first item: the sums are then the
 * same. */

#define FOR_EACH_CALLED_TILE(index, tile, matmul) \
    FOR_EACH_OWN_TILE (index, tile, (matmul)->out, call_count(matmul) * (matmul)->out_tiles)

/* With one item in flight, a bank's cores all get the same share of it. */
bool to_experts_stream(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    uint32_t tiles = call_count(&matmul) * matmul.out_tiles;
    FOR_EACH_CALLED_TILE (index, tile, &matmul)
        fetch_stripe(&matmul, tile / matmul.out_tiles, tile % matmul.out_tiles, 0, 1);
    return own_share(here.crew, matmul.out, tiles).count * here.crew->members >= tiles;
}

/* A tile with each row's share in its first part. */
static void feed_shares(uint32_t expert)
{
    uint32_t to = feed_open(RING_TILES, job_bytes());
    for (uint32_t row = 0; row < job.rows; row++) {
        uint32_t share = 0;
        for (const struct share_of_row *choice = roster()->choices[row];
             choice < roster()->choices[row] + roster()->used; choice++)
            share = choice->expert == expert ? choice->share : share;
        volatile uint32_t *lanes = (volatile uint32_t *)(to + half_row_offset(row, 0));
        UNROLLED_FOR (uint32_t column = 0; column < FACE_SIDE; column += 2)
            lanes[column] = share;
    }
    feed_close(RING_TILES);
}

void to_experts_move(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    FOR_EACH_CALLED_TILE (index, tile, &matmul) {
        if (index == 0 || !keeps_input(&matmul))
            stream_feed(&matmul, (struct stream){.strips = all_strips()}, matmul.in);
        feed_shares(roster()->calls[tile / matmul.out_tiles].expert);
    }
}

static void take_shares(void)
{
    take_fed_tile(SUMS + DST_TILE);
    uint32_t quads = vector_claim() ? job.quads : 0;
    FOR_EACH_QUAD (SUMS, quads) {
        v_load(V0, DST_TILE);
        v_scale_quad(0);
    }
}

void to_experts_compute(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    struct stream stream = {RING_EXPERTS, .keeps_input = keeps_input(&matmul)};
    struct ring_place input = ring_ends[RING_BULK].place;
    stream_start(&matmul);
    FOR_EACH_CALLED_TILE (index, tile, &matmul) {
        if (stream.keeps_input)
            ring_ends[RING_BULK].place = input;
        stream.strips = roster()->calls[tile / matmul.out_tiles].strips;
        stream_clear_sums(&matmul);
        stream_add(&matmul, stream);
        stream_end_sums(&matmul);
        take_shares();
        put_tile(matmul.out, index, SUMS);
    }
    give_back_after_turn(1 << RING_BULK);
}

/* ---- From the experts ---- */

static struct stream stream_from(const struct matmul *matmul, uint32_t call)
{
    return (struct stream){RING_EXPERTS, roster()->calls[call].strips, .first_item = own_first_item(matmul)};
}

void from_experts_stream(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles)
        for (uint32_t call = 0; call < call_count(&matmul); call++)
            fetch_stripe(&matmul, call, tile, own_first_item(&matmul), 2);
}

void from_experts_move(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles) {
        for (uint32_t call = 0; call < call_count(&matmul); call++)
            stream_feed(&matmul, stream_from(&matmul, call), value_from(here.crew, matmul.in, call * matmul.in_tiles));
        if (matmul.ending == ENDING_ADD)
            feed_tile(matmul.addend, tile);
    }
}

void from_experts_compute(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    stream_start(&matmul);
    FOR_EACH_OWN_TILE (index, tile, matmul.out, matmul.out_tiles) {
        stream_clear_sums(&matmul);
        for (uint32_t call = 0; call < call_count(&matmul); call++)
            stream_add(&matmul, stream_from(&matmul, call));
        stream_end_sums(&matmul);
        put_tile(matmul.out, index, SUMS);
    }
}
