/* The requests that Ingot makes of tt-kmd, laid out as its ioctl.h has them in version 2.10. What is unused stays zero.
 */
#pragma once

#include <stdint.h>

enum kmd_request {
    KMD_GET_DEVICE_INFO = 0xFA00,
    KMD_ALLOCATE_DMA_BUF = 0xFA03,
    KMD_GET_DRIVER_INFO = 0xFA05,
    KMD_PIN_PAGES = 0xFA07,
    KMD_UNPIN_PAGES = 0xFA0A,
    KMD_ALLOCATE_TLB = 0xFA0B,
    KMD_CONFIGURE_TLB = 0xFA0D,
    KMD_SET_NOC_CLEANUP = 0xFA0E,
    KMD_SET_POWER_STATE = 0xFA0F,
};

struct kmd_device_info {
    uint32_t room; /* for the answer */
    struct {
        uint32_t bytes;
        uint16_t vendor, device, board_vendor, board;
        uint16_t bus_slot_function; /* 8, 5 and 3 bits */
        uint16_t unused, domain, padding;
    } answer;
};

struct kmd_driver_info {
    uint32_t room;
    struct {
        uint32_t bytes, interface;
        uint8_t major, minor, patch, padding;
    } answer;
};

/* The driver gives the cores a way to host memory through one of the card's outbound regions. */
enum { KMD_OUTBOUND_REGIONS = 16, KMD_BUFFER_ON_NOC = 2, KMD_PIN_ON_NOC = 2, KMD_PIN_TOP_DOWN = 4 };

/* Physically contiguous and zeroed. It lasts until the file is closed, and NoC addresses are given from the top down.
 */
struct kmd_buffer {
    uint32_t bytes;
    uint8_t index, flags, padding[2];
    uint64_t unused[2];
    struct {
        uint64_t bus_address, map_offset;
        uint32_t bytes, padding;
        uint64_t noc_address, unused;
    } answer;
};

struct kmd_pin {
    uint32_t room, flags;
    uint64_t address, bytes;
    struct {
        uint64_t bus_address, noc_address;
    } answer;
};

struct kmd_unpin {
    uint64_t address, bytes, unused;
};

struct kmd_window {
    uint64_t bytes, unused;
    struct {
        uint32_t id, padding;
        uint64_t uncached_offset, combining_offset, unused;
    } answer;
};

/* In either order, a read waits for all earlier writes (WormholeB0/PCIExpressTile/TLBs). */
enum { KMD_WRITES_IN_ANY_ORDER = 0, KMD_STRICT_ORDER = 1 };

struct kmd_aim {
    uint32_t id, padding;
    uint64_t address;
    uint16_t last_x, last_y, first_x, first_y;
    uint8_t noc, multicast, order, linked, static_channel;
    uint8_t unused[19];
};

/* One word that the driver writes to one tile when the file is closed. */
struct kmd_cleanup {
    uint32_t bytes, flags;
    uint8_t enabled, x, y, noc;
    uint32_t padding;
    uint64_t address, word;
};

/* The driver turns on every flag past those that are said to be valid. */
enum { KMD_POWER_FULL_CLOCK = 1, KMD_POWER_DRAM = 2, KMD_POWER_CORES = 4, KMD_POWER_KNOWN_FLAGS = 4 };

struct kmd_power {
    uint32_t bytes, flags;
    uint8_t padding, valid_flags;
    uint16_t power_flags;
    uint16_t unused[14];
};
