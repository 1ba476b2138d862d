/* DO_ELEMENTWISE: a formula of one or two values, number by number. */
#pragma once

#include "tensix/protocol/descriptor.h"

enum formula {
    FORMULA_ADD,         /* a + b */
    FORMULA_SWIGLU,      /* silu(a) * b */
    FORMULA_COPY,        /* a, in another form */
    FORMULA_BIAS,        /* a + row */
    FORMULA_GATE,        /* a * sigmoid(b) */
    FORMULA_GATE_BY_ONE, /* the same, where b is one column */
    FORMULA_COUNT,
};

struct elementwise {
    struct value out, a, b;
    uint32_t tiles;
    uint32_t formula;
    struct stripes row; /* each is 32 fp32 numbers */
};

DESCRIPTOR_CODEC(elementwise)

static inline bool formula_reads_b(uint32_t formula)
{
    return formula != FORMULA_COPY && formula != FORMULA_BIAS;
}

/* The one that goes with a tile of a. */
static inline uint32_t tile_of_b(const struct elementwise *op, uint32_t tile)
{
    return op->formula == FORMULA_GATE_BY_ONE ? 0 : tile;
}

static inline enum refusal elementwise_check(const struct scope *scope, struct elementwise op)
{
    REQUIRE(op.formula < FORMULA_COUNT, REFUSED_FLAG);
    CHECK(output_check(scope, op.out, op.tiles));
    CHECK(plain_check(scope, op.a, op.tiles));
    if (op.formula == FORMULA_BIAS)
        CHECK(stripes_check(scope, op.row, op.tiles, TILE_ROW_BYTES));
    return formula_reads_b(op.formula) ? plain_check(scope, op.b, tile_of_b(&op, op.tiles - 1) + 1) : ACCEPTED;
}
