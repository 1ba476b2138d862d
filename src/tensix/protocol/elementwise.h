/* DO_ELEMENTWISE: a formula of one or two values, number by number. */
#pragma once

#include "tensix/protocol/descriptor.h"

enum formula {
    FORMULA_ADD,    /* a + b */
    FORMULA_SWIGLU, /* silu(a) * b */
    FORMULA_COPY,   /* a, in another form */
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
    return formula != FORMULA_COPY;
}

static inline enum refusal elementwise_check(const struct scope *scope, struct elementwise op)
{
    REQUIRE(op.formula < FORMULA_COUNT, REFUSED_FLAG);
    CHECK(output_check(scope, op.out, op.tiles));
    CHECK(plain_check(scope, op.a, op.tiles));
    return formula_reads_b(op.formula) ? plain_check(scope, op.b, op.tiles) : ACCEPTED;
}
