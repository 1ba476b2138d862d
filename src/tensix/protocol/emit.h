/* DO_EMIT: sends a core's own tiles of the rows that want logits to the host, as fp32 [those rows][tiles * 32]. */
#pragma once

#include "tensix/protocol/step_record.h"

struct emit {
    struct value in;
    uint32_t tiles;
};

DESCRIPTOR_CODEC(emit)

static inline enum refusal emit_check(const struct core_layout *layout, const struct step_record *record,
                                      struct emit emit)
{
    CHECK(value_check(layout, emit.in, emit.tiles));
    uint64_t bytes = (uint64_t)__builtin_popcount(record->logit_rows) * emit.tiles * TILE_ROW_BYTES;
    REQUIRE(bytes <= layout->logits.bytes, REFUSED_WINDOW);
    return ACCEPTED;
}
