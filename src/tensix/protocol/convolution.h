/* DO_CONVOLVE: out = silu of the sum over the taps of a row of weights times an earlier row of `in`. For each tile, a
 * stripe of weights is fp32 [taps][32], and a stripe of state is the last rows of input, [taps - 1][32]. */
#pragma once

#include "tensix/protocol/states.h"

enum { MAX_TAPS = 6 };

struct convolution {
    struct value out, in;
    uint32_t tiles, taps;
    struct stripes weights;
    struct states states;
};

DESCRIPTOR_CODEC(convolution)

static inline struct state_shape convolution_state(uint32_t tiles, uint32_t taps)
{
    return (struct state_shape){tiles, (taps - 1) * TILE_ROW_BYTES};
}

static inline enum refusal convolution_check(const struct scope *scope, struct convolution op)
{
    REQUIRE(op.taps > 1, REFUSED_EMPTY);
    REQUIRE(op.taps <= MAX_TAPS && ring_takes(scope->mode->rings[RING_BULK], op.taps * scope->crew->tile_bytes),
            REFUSED_BLOCK_SIZE);
    CHECK(output_check(scope, op.out, op.tiles));
    CHECK(plain_check(scope, op.in, op.tiles));
    CHECK(stripes_check(scope, op.weights, op.tiles, op.taps * TILE_ROW_BYTES));
    return states_check(scope->core, op.states, convolution_state(op.tiles, op.taps));
}
