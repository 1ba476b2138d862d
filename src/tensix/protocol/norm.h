/* DO_NORM: out = in * gamma / sqrt(mean(in^2) + epsilon). Columns past the width are zero in every value. A stripe of
 * gamma is 32 fp32 numbers.
 *
 * Each core needs the whole row's sum. With few rows it gathers `in` whole, which costs less than another job. With
 * many, DO_SQUARES first adds up the squares of each member's own tiles, in a quarter of a tile.
 *
 * A norm of each head sums `summed_tiles` of `in` afresh for each tile, and has one head of gamma. */
#pragma once

#include "tensix/protocol/descriptor.h"

struct norm {
    struct value out, in;
    uint32_t tiles;
    struct value summed; /* `in`, or the squares */
    uint32_t summed_tiles, is_squared, is_by_head;
    struct stripes gamma;
    uint32_t inverse_width, epsilon; /* fp32 */
};

DESCRIPTOR_CODEC(norm)

struct squares {
    struct value out, in; /* dealt from the same member */
    uint32_t tiles;
};

DESCRIPTOR_CODEC(squares)

static inline uint32_t gamma_tiles(const struct norm *norm)
{
    return norm->is_by_head ? norm->summed_tiles : norm->tiles;
}

enum { NORM_BATCH_STRIPS = 16 }; /* gathered at a time */

static inline enum refusal norm_check(const struct scope *scope, struct norm norm)
{
    CHECK(output_check(scope, norm.out, norm.tiles));
    CHECK(plain_check(scope, norm.in, norm.tiles));
    CHECK(plain_check(scope, norm.summed, norm.summed_tiles));
    if (norm.is_by_head)
        CHECK(plain_check(scope, norm.summed, ROUND_UP(norm.tiles, norm.summed_tiles)));
    REQUIRE(ring_takes(scope->mode->rings[RING_BULK], NORM_BATCH_STRIPS * STRIP_BYTES), REFUSED_BLOCK_SIZE);
    return stripes_check(scope, norm.gamma, gamma_tiles(&norm), TILE_ROW_BYTES);
}

static inline enum refusal squares_check(const struct scope *scope, struct squares squares)
{
    CHECK(plain_check(scope, squares.in, squares.tiles));
    return plain_check(scope, squares.out, 1);
}
