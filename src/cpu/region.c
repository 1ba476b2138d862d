#include "cpu/region.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/numeric.h"

ingot_status region_reserve(struct region *region, size_t count, size_t size, const char *purpose, ingot_error *err)
{
    size_t bytes;
    void *data = MAP_FAILED;
    if (!__builtin_mul_overflow(count, size, &bytes)) {
        bytes += bytes == 0; /* mmap refuses an empty range */
        data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    }
    if (data == MAP_FAILED)
        return FAIL(err, INGOT_NO_MEMORY, "out of memory: cannot reserve %.1f MiB for %s",
                    (double)count * (double)size / MEBIBYTE, purpose);
    *region = (struct region){data, bytes};
    return INGOT_OK;
}

void region_prefer_huge_pages(const struct region *region, size_t from)
{
    if (from < region->bytes)
        (void)madvise((uint8_t *)region->data + from, region->bytes - from, MADV_HUGEPAGE);
}

void region_release(struct region *region)
{
    if (region->data)
        munmap(region->data, region->bytes);
    *region = (struct region){0};
}
