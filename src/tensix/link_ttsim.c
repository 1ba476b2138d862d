/* The link to ttsim, which presents a bare PCI device: what the driver does for a card is done here. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensix/link.h"
#include "tensix/protocol/layout.h"

#define BLACKHOLE_PCI_ID 0xB1401E52U

enum {
    PCI_ID = 0x00,
    PCI_BAR0 = 0x10,
    PCI_BAR2 = 0x18,
    PCI_BAR_FLAGS = 0xF,

    WINDOW_REGISTERS = 0x1FC00000, /* in BAR0: three words for each window */
    WINDOW_MULTICAST = 1 << 5,
    WINDOW_STRICT_ORDER = 1 << 6,

    OUTBOUND_REGION = 0x1000, /* in BAR2: maps NoC addresses to the host's */
    OUTBOUND_TYPE = 0x00,
    OUTBOUND_ENABLE = 0x04,
    OUTBOUND_BASE = 0x08,
    OUTBOUND_LIMIT = 0x10,
    OUTBOUND_TARGET = 0x14,
    OUTBOUND_LIMIT_HIGH = 0x20,

    PAGE_BYTES = 4096,
    CLOCKS_PER_PAUSE = 200,
};

#define OUTBOUND_ENABLED (1U << 31)
#define THROUGH_OUTBOUND_REGIONS (4ULL << 58) /* in a NoC address */
#define CLOCK_HZ 1e9

/* ttsim keeps its state in globals and starts once in a process, so it stays loaded, and this is a global too. */
static struct {
    struct link link;
    void *library;
    uint32_t (*read_config)(uint32_t device, uint32_t offset);
    void (*read)(uint64_t address, void *data, uint32_t bytes);
    void (*write)(uint64_t address, const void *data, uint32_t bytes);
    void (*clock)(uint32_t clocks);
    uint64_t bar0, bar2;
    uint8_t *pinned;
    size_t pinned_bytes;
} ttsim;

static atomic_flag in_use = ATOMIC_FLAG_INIT;

/* As behind an IOMMU, the device reaches pinned memory only. */
static bool is_pinned(uint64_t address, uint32_t bytes)
{
    return address <= ttsim.pinned_bytes && bytes <= ttsim.pinned_bytes - address;
}

static void device_reads_host(uint64_t address, void *data, uint32_t bytes)
{
    if (is_pinned(address, bytes))
        memcpy(data, ttsim.pinned + address, bytes);
}

static void device_writes_host(uint64_t address, const void *data, uint32_t bytes)
{
    if (is_pinned(address, bytes))
        memcpy(ttsim.pinned + address, data, bytes);
}

static void write_word(uint64_t address, uint32_t word)
{
    ttsim.write(address, &word, sizeof word);
}

static void aim_window(struct link *link, uint32_t window, struct aim aim)
{
    (void)link;
    bool multicast = aim.first != aim.last;
    uint64_t page = aim.address / WINDOW_BYTES;
    uint32_t first = multicast ? coordinate_packed(aim.first) : 0;
    /* One run of bit fields: 43 of the page, 12 for each corner, then the options. */
    uint32_t words[] = {
        (uint32_t)page,
        (uint32_t)(page >> 32) | coordinate_packed(aim.last) << 11 | first << 23,
        first >> 9 | (multicast ? WINDOW_MULTICAST : 0) | WINDOW_STRICT_ORDER,
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        write_word(ttsim.bar0 + WINDOW_REGISTERS + window * sizeof words + i * sizeof words[0], words[i]);
}

static void read_window(struct link *link, uint32_t window, uint32_t offset, void *data, uint32_t bytes)
{
    (void)link;
    ttsim.read(ttsim.bar0 + (uint64_t)window * WINDOW_BYTES + offset, data, bytes);
}

static void write_window(struct link *link, uint32_t window, uint32_t offset, const void *data, uint32_t bytes)
{
    (void)link;
    ttsim.write(ttsim.bar0 + (uint64_t)window * WINDOW_BYTES + offset, data, bytes);
}

static ingot_status pin(struct link *link, size_t bytes, struct pinned *pinned, ingot_error *err)
{
    (void)link;
    bytes = ROUND_UP(bytes, PAGE_BYTES);
    ttsim.pinned = aligned_alloc(PAGE_BYTES, bytes);
    if (!ttsim.pinned)
        return FAIL_NO_MEMORY(err);
    memset(ttsim.pinned, 0, bytes);
    ttsim.pinned_bytes = bytes;

    uint64_t region = ttsim.bar2 + OUTBOUND_REGION;
    for (size_t half = 0; half < 2; half++) {
        write_word(region + OUTBOUND_BASE + half * sizeof(uint32_t), 0);
        write_word(region + OUTBOUND_TARGET + half * sizeof(uint32_t), 0);
    }
    write_word(region + OUTBOUND_LIMIT, (uint32_t)(bytes - 1));
    write_word(region + OUTBOUND_LIMIT_HIGH, 0);
    write_word(region + OUTBOUND_TYPE, 0);
    write_word(region + OUTBOUND_ENABLE, OUTBOUND_ENABLED);
    *pinned = (struct pinned){ttsim.pinned, THROUGH_OUTBOUND_REGIONS};
    return INGOT_OK;
}

static double run_clock(struct link *link)
{
    (void)link;
    ttsim.clock(CLOCKS_PER_PAUSE);
    return CLOCKS_PER_PAUSE / CLOCK_HZ;
}

static void close_link(struct link *link)
{
    (void)link;
    free(ttsim.pinned);
    ttsim.pinned = NULL;
    ttsim.pinned_bytes = 0;
    atomic_flag_clear(&in_use);
}

static const struct link_ops ttsim_ops = {aim_window, read_window, write_window, pin, run_clock, close_link};

static uint64_t read_bar(uint32_t offset)
{
    return (uint64_t)ttsim.read_config(0, offset + 4) << 32 | (ttsim.read_config(0, offset) & ~PCI_BAR_FLAGS);
}

static ingot_status start_library(void *library, const char *path, ingot_error *err)
{
    void (*init)(void) = dlsym(library, "libttsim_init");
    void (*set_callbacks)(void (*)(uint64_t, void *, uint32_t), void (*)(uint64_t, const void *, uint32_t)) =
        dlsym(library, "libttsim_set_pci_dma_mem_callbacks");
    ttsim.read_config = dlsym(library, "libttsim_pci_config_rd32");
    ttsim.read = dlsym(library, "libttsim_pci_mem_rd_bytes");
    ttsim.write = dlsym(library, "libttsim_pci_mem_wr_bytes");
    ttsim.clock = dlsym(library, "libttsim_clock");
    if (!init || !set_callbacks || !ttsim.read_config || !ttsim.read || !ttsim.write || !ttsim.clock)
        return FAIL(err, INGOT_DEVICE, "%s is not ttsim's library", path);
    set_callbacks(device_reads_host, device_writes_host);
    init();
    ttsim.library = library;
    return INGOT_OK;
}

static ingot_status attach(const char *path, ingot_error *err)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return FAIL(err, INGOT_DEVICE, "cannot load ttsim: %s", dlerror());
    if (!ttsim.library)
        TRY(start_library(library, path, err));
    if (library != ttsim.library)
        return FAIL(err, INGOT_DEVICE, "this process already runs another ttsim library than %s", path);
    uint32_t id = ttsim.read_config(0, PCI_ID);
    if (id != BLACKHOLE_PCI_ID)
        return FAIL(err, INGOT_UNSUPPORTED, "%s simulates PCI device %08x, not a Blackhole; use ttsim's bh build", path,
                    id);
    ttsim.bar0 = read_bar(PCI_BAR0);
    ttsim.bar2 = read_bar(PCI_BAR2);
    return INGOT_OK;
}

ingot_status link_open_ttsim(const char *library, struct link **link, ingot_error *err)
{
    if (!library || !*library)
        return FAIL(err, INGOT_DEVICE, "set TT_METAL_SIMULATOR to the Blackhole libttsim.so to use ttsim");
    if (atomic_flag_test_and_set(&in_use))
        return FAIL(err, INGOT_DEVICE, "ttsim is already open in this process");
    ingot_status status = attach(library, err);
    if (status != INGOT_OK) {
        atomic_flag_clear(&in_use);
        return status;
    }
    ttsim.link = (struct link){.ops = &ttsim_ops, .name = "ttsim", .simulated = true, .patience = 0.05};
    *link = &ttsim.link;
    return INGOT_OK;
}
