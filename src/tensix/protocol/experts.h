/* A mixture of experts, in a narrow step.
 *
 * DO_ROUTE: every core chooses each row's experts for itself, which costs less than a barrier, and lists those that any
 * row has chosen: the roster. Its fetcher then breaks off what it is doing, to fetch their weights.
 *
 * DO_TO_EXPERTS is a matmul that ends in a SwiGLU, for each expert of the roster in turn. Its output is their tiles,
 * one after another, times each row's share, which is zero if the row did not choose that expert. DO_FROM_EXPERTS adds
 * up their products. The roster is in the experts' order, so a row's sum is the same whatever the other rows chose. */
#pragma once

#include "tensix/protocol/matmul.h"
#include "tensix/protocol/step_record.h"

enum { MAX_EXPERTS = 512, MAX_EXPERTS_USED = 16 };

struct route {
    struct value logits;
    uint32_t experts, used;
    uint32_t renormalises;
};

DESCRIPTOR_CODEC(route)

struct roster {
    uint32_t count, used;
    uint32_t released; /* the mailbox's, in the route's phase */
    struct call {
        uint16_t expert;
        uint16_t strips; /* a mask of those with a row that has chosen it */
    } calls[MAX_EXPERTS];
    struct share_of_row {
        uint32_t expert, share; /* fp32 */
    } choices[TILE_SIDE][MAX_EXPERTS_USED];
};

/* On the roster of any step that a crew can take. */
static inline uint32_t most_calls(const struct crew *crew, uint32_t experts, uint32_t used)
{
    return MIN(experts, most_rows(crew) * used);
}

static inline enum refusal roster_check(const struct scope *scope)
{
    REQUIRE(!is_wide(scope->crew), REFUSED_FLAG);
    REQUIRE(scope->mode->roster.bytes >= sizeof(struct roster), REFUSED_WINDOW);
    return ACCEPTED;
}

static inline enum refusal route_check(const struct scope *scope, struct route route)
{
    CHECK(roster_check(scope));
    REQUIRE(route.used > 0, REFUSED_EMPTY);
    REQUIRE(route.used <= MIN(route.experts, MAX_EXPERTS_USED) && route.experts <= MAX_EXPERTS, REFUSED_BLOCK_SIZE);
    return plain_check(scope, route.logits, DIV_UP(route.experts, TILE_SIDE));
}

/* The matmul's tiles count one expert's. */
static inline enum refusal experts_check(const struct scope *scope, const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    bool spreads = descriptor->op == DO_TO_EXPERTS;
    CHECK(roster_check(scope));
    REQUIRE((matmul.ending == ENDING_SWIGLU) == spreads, REFUSED_FLAG);
    REQUIRE(matmul.most_calls > 0, REFUSED_EMPTY);
    REQUIRE(matmul.most_calls <= matmul.experts && matmul.experts <= MAX_EXPERTS, REFUSED_WINDOW);
    REQUIRE(ring_takes(scope->mode->rings[RING_EXPERTS], 2 * item_bytes(matmul.format, ITEM_TILES)),
            REFUSED_BLOCK_SIZE);
    CHECK(product_check(scope, &matmul, matmul.experts));
    return spreads ? output_check(scope, matmul.out, matmul.most_calls * matmul.out_tiles)
                   : output_check(scope, matmul.in, matmul.most_calls * matmul.in_tiles);
}
