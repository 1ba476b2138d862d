/* DO_APPEND: stores each row's keys or values at its position. A core stores its own tiles of `in`. */
#pragma once

#include "tensix/protocol/cache.h"

struct append {
    struct value in;
    struct cache_shape cache;
    uint32_t part;
};

DESCRIPTOR_CODEC(append)

static inline uint32_t append_tiles(const struct append *append)
{
    return append->cache.kv_heads * append->cache.head_tiles;
}

static inline enum refusal append_check(const struct scope *scope, struct append append)
{
    REQUIRE(append.part < CACHE_PART_COUNT, REFUSED_FLAG);
    CHECK(cache_check(scope->core, &append.cache));
    return plain_check(scope, append.in, append_tiles(&append));
}
