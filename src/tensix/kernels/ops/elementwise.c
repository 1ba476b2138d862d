/* Add and SwiGLU where no matmul ends in them, and a change of form. */
#include "tensix/protocol/elementwise.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"

enum { A = 0, B = DST_WIDE_TILE }; /* in Dst; the result replaces A */

void elementwise_move(const struct descriptor *descriptor)
{
    struct elementwise op = elementwise_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, op.out, op.tiles) {
        feed_unless_own(op.a, tile);
        if (formula_reads_b(op.formula))
            feed_unless_own(op.b, tile);
    }
}

void elementwise_compute(const struct descriptor *descriptor)
{
    struct elementwise op = elementwise_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, op.out, op.tiles) {
        take_tile(A, op.a, tile);
        if (formula_reads_b(op.formula))
            take_tile(B, op.b, tile);
        if (op.formula == FORMULA_ADD)
            dst_add(A, B, job.quads);
        if (op.formula == FORMULA_SWIGLU && vector_claim())
            v_swiglu(A, B, job.quads);
        put_tile(op.out, index, A);
    }
}
