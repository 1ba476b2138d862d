/* Zeroed, page-aligned memory that costs nothing until it is touched. */
#pragma once

#include "ingot.h"

struct region {
    void *data;
    size_t bytes;
};

/* Room for `count` items of `size` bytes. `purpose` names it in a refusal. */
ingot_status region_reserve(struct region *region, size_t count, size_t size, const char *purpose, ingot_error *err);

/* For a region that will be filled at once and then streamed: fewer page faults, and fewer TLB misses. */
void region_prefer_huge_pages(const struct region *region);

void region_release(struct region *region); /* also one that was never reserved */
