/* A team's part of a wide step's matmul: see protocol/matmul.h. */
#include "tensix/kernels/column.h"
#include "tensix/kernels/feed.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/ops/passes.h"

/* A block is one item of each of a pass's stripes. */
enum { EXPANDED_RINGS = ((1 << EXPANDERS) - 1) << RING_EXPANDED };

/* ---- Mover ---- */

/* In a pass whose input it has kept, compute does not wait for the mover, and may pop more than was asked for. */
static bool has_popped_all_but(uint32_t bytes)
{
    bool all = true;
    for (enum ring_id id = RING_EXPANDED; id < RING_EXPANDED + EXPANDERS; id++)
        all &= has_reached(mailbox->rings[id].popped + bytes, ring_ends[id].place.passed);
    return all;
}

static void ask_for_block(uint32_t *number, uint32_t stripes)
{
    for (; stripes > 0; stripes--)
        (void)ring_advance(RING_EXPANDED + expander_of((*number)++), EXPANDED_ITEM_BYTES);
    FEED_UNTIL(has_popped_all_but(EXPANDED_RING_BYTES));
    column_report_pops();
}

static void feed_input(const struct matmul *matmul, uint32_t item)
{
    uint32_t tiles = tiles_in_item(matmul->in_tiles, item);
    struct tile_walk walk = tile_walk_from(matmul->in, item * ITEM_TILES);
    feed_tiles(&walk, tiles, feed_open(RING_BULK, input_bytes(matmul, tiles)), input_bytes(matmul, 1));
    feed_close(RING_BULK);
}

void blocked_move(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    uint32_t number = 0;
    await_turn();
    FOR_EACH_PASS (pass, &matmul) {
        for (uint32_t i = 0; matmul.ending == ENDING_ADD && i < pass.tiles; i++)
            feed_tile(matmul.addend, pass_tile(&pass, &matmul, i));
        FOR_EACH_ITEM (item, &matmul, first_item_in_pass(&matmul)) {
            ask_for_block(&number, pass.stripes);
            if (pass.first_tile == 0 || !keeps_input(&matmul))
                feed_input(&matmul, item);
        }
    }
    FEED_UNTIL(has_popped_all_but(0));
    column_report_pops();
}

/* ---- Compute ---- */

/* `rows` has where each stripe's item is, from the start of the expanded rings. */
ALWAYS_INLINE void multiply_block(const uint32_t *rows, uint32_t stripes, uint32_t tiles)
{
    uint32_t strips = job.strips;
    for (uint32_t half = 0; half < 2 * tiles; half++) {
        unpack_input_rows(half * strips * STRIP_ROWS, strips * STRIP_ROWS);
        UNROLLED_FOR (uint32_t stripe = 0; stripe < PASS_STRIPES; stripe++) {
            if (stripe >= stripes)
                break;
            unpack_weight_rows(rows[stripe] + half * (TILE_ROWS / 2), TILE_ROWS / 2, UNPACR_HAND_OVER);
            matrix_multiply_block(strips, stripe + 1 == stripes);
        }
    }
}

/* Blocks go round the relay, so that pack can give them back, and can fall a few behind while it ends a pass. */
static void multiply_pass(const struct matmul *matmul, uint32_t stripes, uint32_t *number, bool keeps)
{
    uint32_t start = ring_ends[RING_EXPANDED].ring.address;
    unpack_weights_as(AS_STORED(FORMAT_BF16));
    unpack_weights_at(start);
    FOR_EACH_ITEM (item, matmul, first_item_in_pass(matmul)) {
        uint32_t tiles = tiles_in_item(matmul->in_tiles, item);
        uint32_t rows[PASS_STRIPES] = {0};
        for (uint32_t stripe = 0; !ON_MATH && stripe < stripes; stripe++)
            rows[stripe] = (take_block(RING_EXPANDED + expander_of((*number)++), EXPANDED_ITEM_BYTES) - start) /
                           (EXPANDED_TILE_BYTES / TILE_ROWS);
        unpack_inputs_at(take_block(RING_BULK, input_bytes(matmul, tiles)), STORED_BF16);
        if (ON_UNPACK)
            relay_pass();
        multiply_block(rows, stripes, tiles);
        if (!ON_UNPACK)
            relay_pass();
        give_back_after_turn(EXPANDED_RINGS | !keeps << RING_BULK);
    }
}

static void start_sums(const struct matmul *matmul, uint32_t stripes)
{
    for (uint32_t stripe = 0; stripe < stripes; stripe++) {
        if (matmul->ending == ENDING_ADD)
            take_fed_tile(stripe * DST_WIDE_TILE);
        else
            dst_clear(stripe * DST_WIDE_TILE, job.strips);
    }
    matrix_claim(PATTERN_BLOCKS);
}

/* For pack, in a turn. */
static void end_pass(const struct matmul *matmul, const struct pass *pass, uint32_t sums)
{
    for (uint32_t i = 0; i < pass->tiles; i++) {
        uint32_t dst = sums + i * matrix_count(matmul) * DST_WIDE_TILE;
        if (matmul->ending == ENDING_SWIGLU)
            v_swiglu(dst, dst + DST_WIDE_TILE, job.quads);
        put_tile_in_turn(matmul->out, pass->first_tile + i, dst);
    }
}

void blocked_compute(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    struct ring_place input = ring_ends[RING_BULK].place;
    bool keeps = keeps_input(&matmul), overlaps = passes_overlap(&matmul);
    uint32_t number = 0;
    matrix_record_block(job.strips);
    pack_claim(packed_format(matmul.out.form));
    if (overlaps)
        start_sums(&matmul, PASS_STRIPES);
    FOR_EACH_PASS (pass, &matmul) {
        uint32_t sums = overlaps ? pass.first_tile % TURNS * (DST_ROWS / TURNS) : 0;
        if (!overlaps)
            start_sums(&matmul, pass.stripes);
        if (keeps)
            ring_ends[RING_BULK].place = input;
        if (ON_MATH)
            turn_begin();
        dst_origin(sums);
        multiply_pass(&matmul, pass.stripes, &number, keeps);
        dst_origin(0);
        if (ON_PACK) {
            turn_begin();
            end_pass(&matmul, &pass, sums);
            for (uint32_t stripe = 0; overlaps && stripe < pass.stripes; stripe++)
                v_clear(sums + stripe * DST_WIDE_TILE, job.strips);
        }
        turn_end_once_idle();
        if (!overlaps)
            dst_claim(UNIT_PACKER);
    }
    dst_claim(UNIT_PACKER);
    give_back_after_turn(1 << RING_BULK);
}
