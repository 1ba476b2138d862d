/* Zeroed, page-aligned memory that costs nothing until it is touched. */
#pragma once

#include "base/numeric.h"
#include "ingot.h"

enum { CACHE_LINE = 64 };

struct region {
    void *data;
    size_t bytes;
};

/* Room for `count` items of `size` bytes. `purpose` names it in a refusal. */
ingot_status region_reserve(struct region *region, size_t count, size_t size, const char *purpose, ingot_error *err);

/* For what will be streamed, from a whole number of pages in: fewer page faults, and fewer TLB misses. */
void region_prefer_huge_pages(const struct region *region, size_t from);

void region_release(struct region *region); /* also one that was never reserved */

/* An odd number of lines, so that a column of many rows does not crowd a few sets of the cache. */
static inline size_t spread_stride(size_t row_bytes)
{
    return (DIV_UP(row_bytes, CACHE_LINE) | 1) * CACHE_LINE;
}
