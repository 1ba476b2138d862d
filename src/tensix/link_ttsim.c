/* The link to ttsim. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensix/bare_link.h"

#define BLACKHOLE_PCI_ID 0xB1401E52U

enum {
    PCI_ID = 0x00,
    PCI_BAR0 = 0x10,
    PCI_BAR2 = 0x18,
    PCI_BAR_FLAGS = 0xF,
    CLOCKS_PER_PAUSE = 200,
};

#define CLOCK_HZ 1e9
#define PATIENCE_SECONDS 0.05

/* ttsim keeps its state in globals and starts once in a process, so it stays loaded, and this is a global too. */
static struct {
    struct bare_link bare;
    void *library;
    uint32_t (*read_config)(uint32_t device, uint32_t offset);
    void (*read)(uint64_t address, void *data, uint32_t bytes);
    void (*write)(uint64_t address, const void *data, uint32_t bytes);
    void (*clock)(uint32_t clocks);
    uint64_t bars[2]; /* addresses */
} ttsim;

static atomic_flag in_use = ATOMIC_FLAG_INIT;

/* As behind an IOMMU, the device reaches pinned memory only. */
static bool is_pinned(uint64_t address, uint32_t bytes)
{
    return address <= ttsim.bare.pinned_bytes && bytes <= ttsim.bare.pinned_bytes - address;
}

static void device_reads_host(uint64_t address, void *data, uint32_t bytes)
{
    if (is_pinned(address, bytes))
        memcpy(data, ttsim.bare.pinned + address, bytes);
}

static void device_writes_host(uint64_t address, const void *data, uint32_t bytes)
{
    if (is_pinned(address, bytes))
        memcpy(ttsim.bare.pinned + address, data, bytes);
}

static void read_bar(struct bare_link *bare, uint64_t offset, void *data, uint32_t bytes)
{
    (void)bare;
    ttsim.read(ttsim.bars[WINDOWS_BAR] + offset, data, bytes);
}

static void write_bar(struct bare_link *bare, enum bar bar, uint64_t offset, const void *data, uint32_t bytes)
{
    (void)bare;
    ttsim.write(ttsim.bars[bar] + offset, data, bytes);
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
    free(ttsim.bare.pinned);
    ttsim.bare = (struct bare_link){0};
    atomic_flag_clear(&in_use);
}

static const struct link_ops ttsim_ops = {
    .aim = bare_aim, .read = bare_read, .write = bare_write, .pin = bare_pin, .pause = run_clock, .close = close_link};

static uint64_t address_of_bar(uint32_t offset)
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
    ttsim.bars[WINDOWS_BAR] = address_of_bar(PCI_BAR0);
    ttsim.bars[OUTBOUND_BAR] = address_of_bar(PCI_BAR2);
    return INGOT_OK;
}

ingot_status link_open_ttsim(const struct device_options *options, struct link **link, ingot_error *err)
{
    if (!options->library || !*options->library)
        return FAIL(err, INGOT_DEVICE, "set TT_METAL_SIMULATOR to the Blackhole libttsim.so to use ttsim");
    if (atomic_flag_test_and_set(&in_use))
        return FAIL(err, INGOT_DEVICE, "ttsim is already open in this process");
    ingot_status status = attach(options->library, err);
    if (status != INGOT_OK) {
        atomic_flag_clear(&in_use);
        return status;
    }
    ttsim.bare = (struct bare_link){
        .link = {.ops = &ttsim_ops, .name = "ttsim", .simulated = true, .patience = PATIENCE_SECONDS},
        .read = read_bar,
        .write = write_bar,
    };
    *link = &ttsim.bare.link;
    return INGOT_OK;
}
