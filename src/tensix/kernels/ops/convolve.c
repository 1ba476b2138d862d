/* The short convolution. The mover shifts the rows, by gathering a copy of the tile for each tap. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/protocol/convolution.h"

enum { SUMS = 0, X = DST_WIDE_TILE, WEIGHTS = 2 * DST_WIDE_TILE }; /* in Dst */

void convolve_fetch(const struct descriptor *descriptor)
{
    struct convolution op = convolution_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, op.out, op.tiles)
        for (uint32_t tap = 0; tap < op.taps; tap++)
            fetch(RING_WEIGHTS,
                  extent_of(op.weights, tile, op.taps * TILE_ROW_BYTES, tap * TILE_ROW_BYTES, TILE_ROW_BYTES));
}

/* ---- Mover ---- */

static struct remote state_row(const struct convolution *op, uint32_t slot, uint32_t tile, uint32_t row)
{
    return moved_by(in_state(op->states, convolution_state(op->tiles, op->taps), slot, tile), row * TILE_ROW_BYTES);
}

/* Reads what a tap sees from `row`, and from as many rows after it as lie side by side. Returns how many that is. */
static uint32_t read_rows(const struct convolution *op, uint32_t tile, uint32_t tap, uint32_t row, uint32_t to)
{
    const struct run *run = run_of_row(step_record(), row);
    uint32_t shift = op->taps - 1 - tap, passed = row - run->first_row;
    uint32_t rows = 1, to_right_half = HALF_ROW_BYTES;
    struct remote from = in_own_l1(constants->zeros);
    if (passed >= shift) {
        struct tile_walk walk = tile_walk_at_row(here.crew, job.strips, op->in, tile, row - shift);
        from = tile_walk_next(&walk);
        rows = MIN(STRIP_ROWS - MAX(row % STRIP_ROWS, (row - shift) % STRIP_ROWS), run->n_rows - passed);
        to_right_half = HALF_STRIP_BYTES;
    } else if (run->slot != ZERO_STATE) {
        from = state_row(op, run->slot, tile, tap + passed);
    }
    feed_read(from, to, rows * HALF_ROW_BYTES);
    feed_read(moved_by(from, to_right_half), to + HALF_STRIP_BYTES, rows * HALF_ROW_BYTES);
    return rows;
}

/* What the taps after the first see from a row is the state after it. */
static void keep_states(const struct convolution *op, uint32_t tile, uint32_t block, struct row_range own)
{
    const struct step_record *record = step_record();
    for (const struct stop *stop = record->stops; stop < record->stops + record->n_stops; stop++) {
        for (uint32_t tap = 1; stop->row >= own.first && stop->row < own.end && tap < op->taps; tap++) {
            uint32_t from = block + tap * job_bytes() + half_row_offset(stop->row - own.first, 0);
            struct remote to = state_row(op, stop->slot, tile, tap - 1);
            noc_write(from, to, HALF_ROW_BYTES);
            noc_write(from + HALF_STRIP_BYTES, moved_by(to, HALF_ROW_BYTES), HALF_ROW_BYTES);
        }
    }
}

void convolve_move(const struct descriptor *descriptor)
{
    struct convolution op = convolution_decode(descriptor);
    struct row_range own = team_rows(step_record()->n_rows);
    uint32_t bytes = op.taps * job_bytes();
    FOR_EACH_OWN_TILE (index, tile, op.out, op.tiles) {
        /* States are written from their block, so those writes must be over before the ring comes round. */
        if (!ring_holds(ring_ends[RING_BULK].ring, (index + 1) * bytes, bytes))
            FEED_UNTIL(noc_writes_landed());
        uint32_t block = feed_open(RING_BULK, bytes);
        for (uint32_t tap = 0; tap < op.taps; tap++) {
            for (uint32_t row = own.first; row < own.end;)
                row += read_rows(&op, tile, tap, row, block + tap * job_bytes() + half_row_offset(row - own.first, 0));
            if (job.strips > 1 || tap + 1 == op.taps)
                feed_await_reads();
        }
        feed_close(RING_BULK);
        keep_feeding();
        keep_states(&op, tile, block, own);
    }
}

/* ---- Compute ---- */

static void add_tap(void)
{
    if (!vector_claim())
        return;
    v_load_quad(V4, WEIGHTS);
    FOR_EACH_QUAD (0, job.quads) {
        UNROLLED_FOR (uint32_t part = 0; part < QUAD_PARTS; part += 2) {
            UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
                v_load(V0 + i, X + part_offset(part + i));
                v_load(V2 + i, SUMS + part_offset(part + i));
                v_multiply_add(V2 + i, V0 + i, V4 + part + i, V2 + i);
            }
            UNROLLED_FOR (uint32_t i = 0; i < 2; i++)
                v_store(SUMS + part_offset(part + i), V2 + i);
        }
    }
}

void convolve_compute(const struct descriptor *descriptor)
{
    struct convolution op = convolution_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, op.out, op.tiles) {
        dst_clear(SUMS, job.strips);
        uint32_t block = take_block(RING_BULK, op.taps * job_bytes());
        for (uint32_t tap = 0; tap < op.taps; tap++) {
            unpack_to_dst(X, block + tap * job_bytes(), job.strips);
            take_row(WEIGHTS);
            add_tap();
        }
        give_back(1 << RING_BULK | 1 << RING_WEIGHTS);
        if (vector_claim())
            v_sigmoid_times(TIMES_X, SUMS, SUMS, job.quads);
        put_tile(op.out, index, SUMS);
    }
}
