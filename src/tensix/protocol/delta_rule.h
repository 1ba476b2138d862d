/* DO_DELTA_RULE: the gated delta rule, one row after another.
 *
 * A head's state falls apart by its values, so the unit of work is a tile of the output with its 32 columns of the
 * state. In every mode those are dealt round the narrow crew, and a core takes all the step's rows through its own. A
 * stripe of state is fp32 [keys / 16][32 values][16 keys]. */
#pragma once

#include "tensix/protocol/states.h"

enum { MAX_KEY_TILES = 4 };

struct delta_step {
    struct value out, in;          /* in: all queries, then all keys, then all values */
    struct value times, strengths; /* one for each head: before softplus, and before the sigmoid */
    struct stripes rates;          /* fp32, one for each head */
    struct states states;
    uint16_t key_heads, value_heads;
    uint8_t key_tiles, value_tiles; /* in a head */
    uint16_t is_tiled;              /* value head h has key head h % key_heads */
    uint32_t epsilon, key_size;     /* fp32 */
};

DESCRIPTOR_CODEC(delta_step)

static inline struct state_shape delta_rule_state(uint32_t out_tiles, uint32_t key_tiles)
{
    return (struct state_shape){out_tiles, key_tiles * TILE_BYTES};
}

static inline enum refusal delta_rule_check(const struct scope *scope, struct delta_step op)
{
    uint32_t out_tiles = op.value_heads * op.value_tiles, head_tiles = DIV_UP(op.value_heads, TILE_SIDE);
    REQUIRE(op.key_heads > 0 && op.key_tiles > 0, REFUSED_EMPTY);
    REQUIRE(op.key_tiles <= MAX_KEY_TILES && op.value_heads % op.key_heads == 0 &&
                ring_takes(scope->mode->rings[RING_BULK], MAX_KEY_TILES * TILE_BYTES) &&
                ring_takes(scope->mode->rings[RING_TILES], MAX_KEY_TILES * TILE_BYTES) &&
                ring_takes(scope->mode->rings[RING_RESULTS], MAX_KEY_TILES * TILE_BYTES),
            REFUSED_BLOCK_SIZE);
    CHECK(plain_check(scope, op.out, out_tiles));
    CHECK(plain_check(scope, op.in, 2 * op.key_heads * op.key_tiles + out_tiles));
    CHECK(plain_check(scope, op.times, head_tiles));
    CHECK(plain_check(scope, op.strengths, head_tiles));
    CHECK(stripes_check(scope, op.rates, head_tiles, TILE_ROW_BYTES));
    return states_check(scope->core, op.states, delta_rule_state(out_tiles, op.key_tiles));
}
