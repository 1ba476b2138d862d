/* DO_PICK: out = the rows of `in` that want logits. It takes a value from the step's own crew to the narrow one. */
#pragma once

#include "tensix/protocol/descriptor.h"

struct pick {
    struct value out, in;
    uint32_t tiles;
};

DESCRIPTOR_CODEC(pick)

static inline enum refusal pick_check(const struct scope *scope, const struct crew *body, struct pick pick)
{
    CHECK(plain_check(scope, pick.out, pick.tiles));
    return plain_check(&(struct scope){scope->core, scope->mode, body}, pick.in, pick.tiles);
}
