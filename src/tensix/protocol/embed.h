/* DO_EMBED: out = table[key], for token embeddings and for RoPE's angles.
 * A core's bank holds its columns of the table in fp32, as [table_rows][own tiles][32]. */
#pragma once

#include "tensix/protocol/descriptor.h"

enum embed_key { KEY_TOKEN, KEY_POSITION, EMBED_KEY_COUNT };

struct embed {
    struct value out;
    uint32_t tiles;
    uint32_t key;
    uint32_t table, table_rows;
};

DESCRIPTOR_CODEC(embed)

static inline uint64_t embed_table_bytes(uint32_t table_rows, uint32_t own_tiles)
{
    return (uint64_t)table_rows * own_tiles * TILE_ROW_BYTES;
}

static inline enum refusal embed_check(const struct core_layout *layout, struct embed embed)
{
    REQUIRE(embed.key < EMBED_KEY_COUNT, REFUSED_FLAG);
    CHECK(value_check(layout, embed.out, embed.tiles));
    uint64_t bytes = embed_table_bytes(embed.table_rows, own_share(layout, embed.out, embed.tiles).count);
    REQUIRE(region_holds(layout->weights, embed.table, bytes), REFUSED_WINDOW);
    return ACCEPTED;
}
