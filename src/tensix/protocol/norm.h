/* DO_NORM: out = in * gamma / sqrt(mean(in^2) + epsilon). Columns past the width are zero in every value.
 * A core's bank holds gamma for its own tiles, as one fp32 row each. */
#pragma once

#include "tensix/protocol/descriptor.h"

struct norm {
    struct value out, in;
    uint32_t tiles;
    uint32_t gamma;
    uint32_t inverse_width, epsilon; /* fp32 */
};

DESCRIPTOR_CODEC(norm)

static inline struct weight_stream norm_weights(uint32_t gamma, uint32_t own_tiles)
{
    return (struct weight_stream){gamma, 1, own_tiles, TILE_ROW_BYTES, TILE_ROW_BYTES};
}

static inline enum refusal norm_check(const struct core_layout *layout, struct norm norm)
{
    CHECK(value_check(layout, norm.out, norm.tiles));
    CHECK(value_check(layout, norm.in, norm.tiles));
    return weight_stream_check(layout, norm_weights(norm.gamma, own_share(layout, norm.out, norm.tiles).count));
}
