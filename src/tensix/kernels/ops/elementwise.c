/* Residual add, SwiGLU, and the scaling of a quantised matmul's input. */
#include "tensix/protocol/elementwise.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/units/units.h"
#include "tensix/protocol/matmul.h"

enum { A = 0, B = DST_TILE }; /* in Dst; the result replaces A */

void elementwise_read(const struct descriptor *descriptor)
{
    struct elementwise op = elementwise_decode(descriptor);
    for (uint32_t tile = own_share(core, op.out, op.tiles).first; tile < op.tiles; tile += core->n_cores) {
        gather_tile(op.a, tile);
        if (formula_reads_b(op.formula))
            gather_tile(op.b, tile);
    }
}

static void add(void)
{
    if (!vector_claim())
        return;
    for (uint32_t index = 0; index < job.quads * QUAD_PARTS; index++) {
        uint32_t at = vector_offset(index);
        v_load(V0, A + at);
        v_load(V1, B + at);
        v_add(V0, V0, V1);
        v_store(A + at, V0);
    }
}

/* a * b / (1 + e^-a) */
static void swiglu(void)
{
    if (!vector_claim())
        return;
    v_set(V4, -LOG2_E);
    for (uint32_t index = 0; index < job.quads * QUAD_PARTS; index++) {
        uint32_t at = vector_offset(index);
        v_load(V3, A + at);
        v_multiply(V0, V3, V4);
        v_set(V1, 126.0F);
        v_order(V0, V1);
        v_exp2();
        v_add(V0, V0, V_ONE);
        v_reciprocal();
        v_load(V1, B + at);
        v_multiply(V0, V0, V3);
        v_multiply(V0, V0, V1);
        v_store(A + at, V0);
    }
}

void elementwise_compute(const struct descriptor *descriptor)
{
    struct elementwise op = elementwise_decode(descriptor);
    struct stream inputs = stream_of(RING_OPERANDS, TILE_BYTES);
    uint32_t own_tiles = own_share(core, op.out, op.tiles).count;
    for (uint32_t index = 0; index < own_tiles; index++) {
        unpack_to_dst(A, stream_next(&inputs), job.strips);
        if (formula_reads_b(op.formula))
            unpack_to_dst(B, stream_next(&inputs), job.strips);
        if (op.formula == FORMULA_ADD)
            add();
        else if (op.formula == FORMULA_SWIGLU)
            swiglu();
        else
            dst_scale(A, job.quads, bits_of_power_of_two(INTEGER_INPUT_LOG2));
        pack(own_tile_address(op.out, index), A, job.strips, FORMAT_FP32);
    }
    stream_end(&inputs);
}
