/* What holds for a descriptor of any op. */
#pragma once

#include "tensix/protocol/append.h"
#include "tensix/protocol/attention.h"
#include "tensix/protocol/convolution.h"
#include "tensix/protocol/delta_rule.h"
#include "tensix/protocol/elementwise.h"
#include "tensix/protocol/embed.h"
#include "tensix/protocol/emit.h"
#include "tensix/protocol/experts.h"
#include "tensix/protocol/matmul.h"
#include "tensix/protocol/norm.h"
#include "tensix/protocol/pick.h"
#include "tensix/protocol/rope.h"

/* The verdict holds for every step that step_record_check accepts. */
static inline enum refusal descriptor_check(const struct scope *scope, enum mode mode,
                                            const struct descriptor *descriptor)
{
    REQUIRE((descriptor->flags & ~KNOWN_FLAGS) == 0, REFUSED_FLAG);
    bool is_for_any = descriptor->op == DO_NOTHING || descriptor->op == DO_ATTEND || descriptor->op == DO_DELTA_RULE;
    REQUIRE(is_for_any || is_expander(scope->crew) == (descriptor->op == DO_EXPAND), REFUSED_FLAG);
    switch (descriptor->op) {
    case DO_NOTHING:
        return ACCEPTED;
    case DO_EMBED:
        return embed_check(scope, embed_decode(descriptor));
    case DO_PICK:
        return pick_check(scope, &scope->core->crews[mode], pick_decode(descriptor));
    case DO_SQUARES:
        return squares_check(scope, squares_decode(descriptor));
    case DO_NORM:
        return norm_check(scope, norm_decode(descriptor));
    case DO_MATMUL:
    case DO_BLOCKED_MATMUL:
    case DO_EXPAND:
        return matmul_check(scope, descriptor);
    case DO_ELEMENTWISE:
        return elementwise_check(scope, elementwise_decode(descriptor));
    case DO_ROPE:
        return rotation_check(scope, rotation_decode(descriptor));
    case DO_APPEND:
        return append_check(scope, append_decode(descriptor));
    case DO_ATTEND:
    case DO_MERGE:
        return attention_check(scope, descriptor);
    case DO_CONVOLVE:
        return convolution_check(scope, convolution_decode(descriptor));
    case DO_DELTA_RULE:
        return delta_rule_check(scope, delta_step_decode(descriptor));
    case DO_ROUTE:
        return route_check(scope, route_decode(descriptor));
    case DO_TO_EXPERTS:
    case DO_FROM_EXPERTS:
        return experts_check(scope, descriptor);
    case DO_EMIT:
        return emit_check(scope, emit_decode(descriptor));
    default:
        return REFUSED_FLAG;
    }
}
