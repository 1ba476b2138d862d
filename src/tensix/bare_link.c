#include "tensix/bare_link.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum {
    WINDOW_REGISTERS = 0x1FC00000, /* three words for each window */
    WINDOW_LAST_SHIFT = 11,
    WINDOW_FIRST_SHIFT = 23,
    WINDOW_MULTICAST = 1 << 5,
    WINDOW_STRICT_ORDER = 1 << 6,

    OUTBOUND_REGION = 0x1000, /* maps NoC addresses to the host's */
    OUTBOUND_TYPE = 0x00,
    OUTBOUND_ENABLE = 0x04,
    OUTBOUND_BASE = 0x08,
    OUTBOUND_LIMIT = 0x10,
    OUTBOUND_TARGET = 0x14,
    OUTBOUND_LIMIT_HIGH = 0x20,

    PAGE_BYTES = 4096,
};

#define OUTBOUND_ENABLED (1U << 31)
#define THROUGH_OUTBOUND_REGIONS (4ULL << 58) /* in a NoC address */

static void write_word(struct link *link, enum bar bar, uint64_t offset, uint32_t word)
{
    struct bare_link *bare = (struct bare_link *)link;
    bare->write(bare, bar, offset, &word, sizeof word);
}

void bare_aim(struct link *link, uint32_t window, struct aim aim)
{
    bool multicast = aim.first != aim.last;
    uint64_t page = aim.address / WINDOW_BYTES;
    uint32_t first = multicast ? coordinate_packed(aim.first) : 0;
    /* One run of bit fields: 43 of the page, 12 for each corner, then the options. */
    uint32_t words[] = {
        (uint32_t)page,
        (uint32_t)(page >> 32) | coordinate_packed(aim.last) << WINDOW_LAST_SHIFT | first << WINDOW_FIRST_SHIFT,
        first >> (32 - WINDOW_FIRST_SHIFT) | (multicast ? WINDOW_MULTICAST : 0) | WINDOW_STRICT_ORDER,
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        write_word(link, WINDOWS_BAR, WINDOW_REGISTERS + window * sizeof words + i * sizeof words[0], words[i]);
}

void bare_read(struct link *link, uint32_t window, uint32_t offset, void *data, uint32_t bytes)
{
    struct bare_link *bare = (struct bare_link *)link;
    bare->read(bare, (uint64_t)window * WINDOW_BYTES + offset, data, bytes);
}

void bare_write(struct link *link, uint32_t window, uint32_t offset, const void *data, uint32_t bytes)
{
    struct bare_link *bare = (struct bare_link *)link;
    bare->write(bare, WINDOWS_BAR, (uint64_t)window * WINDOW_BYTES + offset, data, bytes);
}

static void write_outbound(struct link *link, uint64_t offset, uint32_t word)
{
    write_word(link, OUTBOUND_BAR, OUTBOUND_REGION + offset, word);
}

ingot_status bare_pin(struct link *link, size_t bytes, struct pinned *pinned, ingot_error *err)
{
    struct bare_link *bare = (struct bare_link *)link;
    bytes = ROUND_UP(bytes, PAGE_BYTES);
    free(bare->pinned);
    bare->pinned = aligned_alloc(PAGE_BYTES, bytes);
    if (!bare->pinned)
        return FAIL_NO_MEMORY(err);
    memset(bare->pinned, 0, bytes);
    bare->pinned_bytes = bytes;

    for (size_t half = 0; half < 2; half++) {
        write_outbound(link, OUTBOUND_BASE + half * sizeof(uint32_t), 0);
        write_outbound(link, OUTBOUND_TARGET + half * sizeof(uint32_t), 0);
    }
    write_outbound(link, OUTBOUND_LIMIT, (uint32_t)(bytes - 1));
    write_outbound(link, OUTBOUND_LIMIT_HIGH, 0);
    write_outbound(link, OUTBOUND_TYPE, 0);
    write_outbound(link, OUTBOUND_ENABLE, OUTBOUND_ENABLED);
    *pinned = (struct pinned){bare->pinned, THROUGH_OUTBOUND_REGIONS};
    return INGOT_OK;
}
