/* DO_MATMUL and DO_BLOCKED_MATMUL: out = in x weights, and whatever follows that needs no other core. A core works out
 * its own output tiles whole, so no sum crosses cores. DO_EXPAND is the expanders' part of a blocked matmul. */
#pragma once

#include "tensix/protocol/weights.h"

enum ending {
    ENDING_NONE,
    ENDING_ADD,    /* plus `addend` */
    ENDING_SWIGLU, /* silu of the first matrix's product, times the second's */
    ENDING_COUNT,
};

struct matmul {
    struct value out, in, addend;
    struct matrix matrices[2];
    uint32_t out_tiles, in_tiles;
    uint16_t format, ending;
    union {
        uint32_t kept; /* DO_MATMUL: how many of the core's own tiles have their weights in L1 for good */
        struct {
            uint16_t experts, most_calls; /* see experts.h: in the matrices, and on a roster */
        };
    };
};

DESCRIPTOR_CODEC(matmul)

static inline uint32_t matrix_count(const struct matmul *matmul)
{
    return matmul->ending == ENDING_SWIGLU ? 2 : 1;
}

/* Those that are kept are spread evenly among the others, so that DRAM is never left idle for long. */
static inline enum ring_id ring_of_stripe(const struct matmul *matmul, uint32_t index, uint32_t own_tiles)
{
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): index < own_tiles
    return (index * matmul->kept) % own_tiles + matmul->kept >= own_tiles ? RING_KEPT : RING_WEIGHTS;
}

/* ---- The blocked matmul ----
 *
 * The same member of every team needs the same stripes, and takes them a few at a time: a pass. Its column's expanders
 * share out the items, expand them to bfloat16 and multicast them. */

enum {
    PASS_STRIPES = 4, /* as many as fill Dst */
    EXPANDED_TILE_BYTES = TILE_VALUES * 2,
    EXPANDED_ITEM_BYTES = ITEM_TILES * EXPANDED_TILE_BYTES, /* however many tiles it has */
    EXPANDED_RING_ITEMS = 2 * PASS_STRIPES,
    EXPANDED_RING_BYTES = EXPANDED_RING_ITEMS * EXPANDED_ITEM_BYTES, /* the unpacker's rows reach over two of these */
};

/* ---- Checks ---- */

static inline bool has_expanded_rings(const struct mode_layout *mode)
{
    const struct region *rings = &mode->rings[RING_EXPANDED];
    return rings[0].bytes == EXPANDED_RING_BYTES && rings[1].bytes == EXPANDED_RING_BYTES &&
           rings[1].address == rings[0].address + EXPANDED_RING_BYTES;
}

/* Of all but the last word, for matrices that are `experts` times as tall as the output. */
static inline enum refusal product_check(const struct scope *scope, const struct matmul *matmul, uint32_t experts)
{
    const struct region *rings = scope->mode->rings;
    REQUIRE(matmul->format < WEIGHT_FORMAT_COUNT && matmul->ending < ENDING_COUNT, REFUSED_FLAG);
    CHECK(output_check(scope, matmul->out, matmul->out_tiles));
    CHECK(output_check(scope, matmul->in, matmul->in_tiles));
    REQUIRE(matmul->in.form != FORM_PLAIN, REFUSED_FLAG);
    REQUIRE(matmul->format != WEIGHTS_INT4_NESTED || matmul->in_tiles % ITEM_TILES == 0, REFUSED_BLOCK_SIZE);
    if (matmul->ending == ENDING_ADD)
        CHECK(plain_check(scope, matmul->addend, matmul->out_tiles));
    for (uint32_t i = 0; i < matrix_count(matmul); i++)
        CHECK(stripes_check(scope, matmul->matrices[i].stripes, experts * matmul->out_tiles,
                            stripe_bytes(matmul->format, matmul->in_tiles)));
    REQUIRE(ring_takes(rings[RING_WEIGHTS], matrix_count(matmul) * item_bytes(matmul->format, ITEM_TILES)) &&
                ring_takes(rings[RING_BULK], bytes_in_form(matmul->in.form, ITEM_TILES * scope->crew->tile_bytes)),
            REFUSED_BLOCK_SIZE);
    return ACCEPTED;
}

static inline enum refusal matmul_check(const struct scope *scope, const struct descriptor *descriptor)
{
    const struct mode_layout *mode = scope->mode;
    struct matmul matmul = matmul_decode(descriptor);
    bool is_blocked = descriptor->op != DO_MATMUL;
    CHECK(product_check(scope, &matmul, 1));
    REQUIRE(is_blocked == is_wide(scope->crew), REFUSED_FLAG);
    REQUIRE(matmul.kept <= own_share(scope->crew, matmul.out, matmul.out_tiles).count &&
                (uint64_t)matmul.kept * matrix_count(&matmul) * stripe_bytes(matmul.format, matmul.in_tiles) <=
                    mode->rings[RING_KEPT].bytes,
            REFUSED_WINDOW);
    REQUIRE(!is_blocked || (has_expanded_rings(mode) && ring_takes(mode->rings[RING_RESULTS], EXPANDED_ITEM_BYTES)),
            REFUSED_BLOCK_SIZE);
    return ACCEPTED;
}
