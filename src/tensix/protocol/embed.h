/* DO_EMBED: out = table[key], for token embeddings and for RoPE's angles. A stripe is fp32 [table_rows][32]. */
#pragma once

#include "tensix/protocol/descriptor.h"

enum embed_key { KEY_TOKEN, KEY_POSITION, EMBED_KEY_COUNT };

struct embed {
    struct value out;
    uint32_t tiles;
    uint32_t key;
    struct stripes table;
    uint32_t table_rows;
};

DESCRIPTOR_CODEC(embed)

static inline enum refusal embed_check(const struct scope *scope, struct embed embed)
{
    REQUIRE(embed.key < EMBED_KEY_COUNT, REFUSED_FLAG);
    CHECK(plain_check(scope, embed.out, embed.tiles));
    return stripes_check(scope, embed.table, embed.tiles, (uint64_t)embed.table_rows * TILE_ROW_BYTES);
}
