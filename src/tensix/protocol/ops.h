/* What holds for a descriptor of any op. */
#pragma once

#include "tensix/protocol/append.h"
#include "tensix/protocol/attention.h"
#include "tensix/protocol/barrier.h"
#include "tensix/protocol/elementwise.h"
#include "tensix/protocol/embed.h"
#include "tensix/protocol/emit.h"
#include "tensix/protocol/matmul.h"
#include "tensix/protocol/norm.h"
#include "tensix/protocol/rope.h"

static inline enum refusal descriptor_check(const struct core_layout *layout, const struct step_record *record,
                                            const struct descriptor *descriptor)
{
    REQUIRE((descriptor->flags & ~KNOWN_FLAGS) == 0, REFUSED_FLAG);
    switch (descriptor->op) {
    case DO_BEGIN:
    case DO_RELEASE:
        return ACCEPTED;
    case DO_EMBED:
        return embed_check(layout, embed_decode(descriptor));
    case DO_NORM:
        return norm_check(layout, norm_decode(descriptor));
    case DO_MATMUL:
        return matmul_check(layout, matmul_decode(descriptor));
    case DO_ELEMENTWISE:
        return elementwise_check(layout, elementwise_decode(descriptor));
    case DO_ROPE:
        return rotation_check(layout, rotation_decode(descriptor));
    case DO_APPEND:
        return append_check(layout, append_decode(descriptor));
    case DO_ATTEND:
    case DO_MERGE:
        return attention_check(layout, record, attention_decode(descriptor));
    case DO_EMIT:
        return emit_check(layout, record, emit_decode(descriptor));
    default:
        return REFUSED_FLAG;
    }
}

static inline bool has_weights(const struct descriptor *descriptor)
{
    return descriptor->op == DO_MATMUL || descriptor->op == DO_NORM;
}

/* For an accepted descriptor that has weights. */
static inline struct weight_stream descriptor_weights(const struct core_layout *layout,
                                                      const struct descriptor *descriptor)
{
    if (descriptor->op == DO_NORM) {
        struct norm norm = norm_decode(descriptor);
        return norm_weights(norm.gamma, own_share(layout, norm.out, norm.tiles).count);
    }
    struct matmul matmul = matmul_decode(descriptor);
    return matmul_weights(&matmul, own_share(layout, matmul.out, matmul.out_tiles).count);
}
