/* DO_ROPE: turns each pair in the first tiles of each head. `angles` is as wide as those, and holds each pair's cosine
 * where the pair's first member stands and its sine where the second does. */
#pragma once

#include "tensix/protocol/descriptor.h"

enum pairing { PAIR_HALVES, PAIR_ADJACENT, PAIRING_COUNT };

struct rotation {
    struct value out, in, angles;
    uint32_t tiles, head_tiles, turned_tiles;
    uint32_t pairing;
};

DESCRIPTOR_CODEC(rotation)

static inline enum refusal rotation_check(const struct scope *scope, struct rotation rope)
{
    REQUIRE(rope.pairing < PAIRING_COUNT, REFUSED_FLAG);
    CHECK(plain_check(scope, rope.out, rope.tiles));
    CHECK(plain_check(scope, rope.in, rope.tiles));
    CHECK(plain_check(scope, rope.angles, rope.turned_tiles));
    REQUIRE(rope.turned_tiles <= rope.head_tiles && rope.tiles % rope.head_tiles == 0, REFUSED_BLOCK_SIZE);
    REQUIRE(rope.pairing == PAIR_ADJACENT || rope.turned_tiles % 2 == 0, REFUSED_BLOCK_SIZE);
    return ACCEPTED;
}
