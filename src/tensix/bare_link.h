/* A link to a bare PCI device, as the simulators present one: what the driver does for a card is done here. */
#pragma once

#include "tensix/link.h"

enum bar { WINDOWS_BAR, OUTBOUND_BAR }; /* BAR 0 and BAR 2 */

/* Such a link's own state starts with this. */
struct bare_link {
    struct link link;
    void (*read)(struct bare_link *bare, uint64_t offset, void *data, uint32_t bytes); /* in WINDOWS_BAR */
    void (*write)(struct bare_link *bare, enum bar bar, uint64_t offset, const void *data, uint32_t bytes);
    uint8_t *pinned; /* at bus address 0; the link frees it */
    size_t pinned_bytes;
};

/* For its link_ops. */
void bare_aim(struct link *link, uint32_t window, struct aim aim);
void bare_read(struct link *link, uint32_t window, uint32_t offset, void *data, uint32_t bytes);
void bare_write(struct link *link, uint32_t window, uint32_t offset, const void *data, uint32_t bytes);
ingot_status bare_pin(struct link *link, size_t bytes, struct pinned *pinned, ingot_error *err);
