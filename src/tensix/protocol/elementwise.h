/* DO_ELEMENTWISE: a formula of one or two values, number by number. */
#pragma once

#include "tensix/protocol/descriptor.h"

enum formula {
    FORMULA_ADD,    /* a + b */
    FORMULA_SWIGLU, /* silu(a) * b */
    FORMULA_SHRINK, /* a * 2^INTEGER_INPUT_LOG2: the input of a quantised matmul */
    FORMULA_COUNT,
};

struct elementwise {
    struct value out, a, b;
    uint32_t tiles;
    uint32_t formula;
};

DESCRIPTOR_CODEC(elementwise)

static inline bool formula_reads_b(uint32_t formula)
{
    return formula != FORMULA_SHRINK;
}

static inline enum refusal elementwise_check(const struct core_layout *layout, struct elementwise op)
{
    REQUIRE(op.formula < FORMULA_COUNT, REFUSED_FLAG);
    CHECK(value_check(layout, op.out, op.tiles));
    CHECK(value_check(layout, op.a, op.tiles));
    return formula_reads_b(op.formula) ? value_check(layout, op.b, op.tiles) : ACCEPTED;
}
