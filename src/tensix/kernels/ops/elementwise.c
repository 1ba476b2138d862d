/* Add and SwiGLU where no matmul ends in them, biases, gates, and a change of form. */
#include "tensix/protocol/elementwise.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"

enum { A = 0, B = DST_WIDE_TILE }; /* in Dst; the result replaces A. A gate's two values change places. */

void elementwise_fetch(const struct descriptor *descriptor)
{
    struct elementwise op = elementwise_decode(descriptor);
    if (op.formula == FORMULA_BIAS)
        FOR_EACH_OWN_TILE (index, tile, op.out, op.tiles)
            fetch(RING_WEIGHTS, extent_of(op.row, tile, TILE_ROW_BYTES, 0, TILE_ROW_BYTES));
}

void elementwise_move(const struct descriptor *descriptor)
{
    struct elementwise op = elementwise_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, op.out, op.tiles) {
        feed_unless_own(op.a, tile);
        if (formula_reads_b(op.formula))
            feed_unless_own(op.b, tile_of_b(&op, tile));
    }
}

static void add_row(void)
{
    take_row(B);
    give_back(1 << RING_WEIGHTS);
    if (!vector_claim())
        return;
    v_load_quad(V4, B);
    FOR_EACH_QUAD (A, job.quads) {
        v_load_quad(V0, 0);
        FOR_EACH_PART (part)
            v_add(V0 + part, V0 + part, V4 + part);
        v_store_quad(0, V0);
    }
}

/* The columns past the first are zero, so their sum puts it in every lane. */
static void spread_first_column(void)
{
    FOR_EACH_QUAD (A, job.quads) {
        v_load(V0, 0);
        v_row_sum();
        FOR_EACH_PART (part)
            v_store(part_offset(part), V0);
    }
}

static bool is_gate(enum formula formula)
{
    return formula == FORMULA_GATE || formula == FORMULA_GATE_BY_ONE;
}

static void apply(enum formula formula)
{
    if (formula == FORMULA_ADD)
        dst_add(A, B, job.quads);
    if (formula == FORMULA_BIAS)
        add_row();
    if (formula == FORMULA_SWIGLU && vector_claim())
        v_swiglu(A, B, job.quads);
    if (formula == FORMULA_GATE_BY_ONE && vector_claim())
        spread_first_column();
    if (is_gate(formula) && vector_claim())
        v_sigmoid_times(TIMES_Y, A, B, job.quads);
}

void elementwise_compute(const struct descriptor *descriptor)
{
    struct elementwise op = elementwise_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, op.out, op.tiles) {
        take_tile(is_gate(op.formula) ? B : A, op.a, tile);
        if (formula_reads_b(op.formula))
            take_tile(is_gate(op.formula) ? A : B, op.b, tile_of_b(&op, tile));
        apply(op.formula);
        put_tile(op.out, index, A);
    }
}
