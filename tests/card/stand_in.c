#include "card/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tensix/driver/mmio.h"
#include "tensix/driver/system.h"
#include "testing.h"

enum {
    FILE_NUMBER = 1000,
    WINDOW_SIZE = 2 << 20,
    DRIVER_WINDOW = 201,
    REGIONS = 16,
    BUFFER_INDICES = 256,
    BUFFER_STRIDE = 8 << 20, /* so that no two buffers are physically adjacent */
    RAM_BYTES = REGIONS * BUFFER_STRIDE,
    STRICT = 1,
};

#define RAM_ADDRESS (1ULL << 32)
#define IOMMU_ADDRESS (1ULL << 40)
#define NOC_SPAN (1ULL << 58)
#define UNCACHED_OFFSET (6ULL << 36)
#define COMBINING_OFFSET (7ULL << 36)
#define BUFFER_OFFSET (3840ULL << 32)

struct window {
    bool is_lent, is_aimed, combines;
    uint8_t *mapping;
    uint64_t address;
    uint32_t first, last; /* `first` is 0 unless it multicasts */
    uint32_t order;
};

struct outbound {
    uint64_t base, bytes;
    uintptr_t pinned; /* 0 for a buffer */
};

struct stand_in stand_in;

static struct {
    int ram; /* the memory that buffers come from */
    uint8_t *ram_view;
    struct window windows[DRIVER_WINDOW + 1];
    struct outbound regions[REGIONS];
    struct {
        uint32_t bytes, place;
    } buffers[BUFFER_INDICES];
    void *newest_buffer; /* where it was mapped */
    uint32_t cleanup_core, cleanup_word;
    uint64_t cleanup_address;
    enum { NO_WRITES, STRICT_WRITES, LOOSE_WRITES } in_flight;
    double idle_seconds, idle_stride;
} driver;

static void require(bool condition, const char *otherwise)
{
    if (!condition && !stand_in.violation[0])
        (void)snprintf(stand_in.violation, sizeof stand_in.violation, "%s", otherwise);
}

static bool is_older_than(uint32_t major, uint32_t minor)
{
    return stand_in.version[0] < major || (stand_in.version[0] == major && stand_in.version[1] < minor);
}

/* ---- The card's registers ---- */

static void poke(enum sim_bar bar, uint64_t offset, uint32_t word)
{
    sim_write(stand_in.sim, bar, offset, &word, sizeof word);
}

static void program_window(uint32_t id, uint32_t first, uint32_t last, uint64_t address)
{
    unsigned __int128 bits = address >> 21 | (unsigned __int128)coordinate_packed(last) << 43 |
                             (unsigned __int128)coordinate_packed(first) << 55 | (unsigned __int128)(first != 0) << 69;
    for (uint32_t word = 0; word < 3; word++)
        poke(SIM_BAR0, 0x1FC00000 + 12 * id + 4 * word, (uint32_t)(bits >> 32 * word));
}

/* Returns the offset in BAR 0. */
static uint64_t aim_own_window(uint32_t first, uint32_t last, uint64_t address)
{
    program_window(DRIVER_WINDOW, first, last, address);
    return (uint64_t)DRIVER_WINDOW * WINDOW_SIZE + address % WINDOW_SIZE;
}

static void program_region(uint32_t index, struct outbound region, uint64_t target)
{
    uint64_t limit = region.base + region.bytes - 1;
    const uint32_t words[] = {
        0, region.bytes ? 1U << 31 : 0, region.base, region.base >> 32, limit, target, target >> 32, 0, limit >> 32};
    for (uint32_t word = 0; word < COUNT_OF(words); word++)
        poke(SIM_BAR2, 0x1000 + 0x200 * index + 4 * word, words[word]);
    stand_in.regions_in_use += (region.bytes != 0) - (driver.regions[index].bytes != 0);
    driver.regions[index] = region;
}

/* Top down, and here never into a gap. Returns an errno. */
static int add_region(uint64_t bytes, uint64_t target, uintptr_t pinned, uint64_t *noc_address)
{
    uint64_t lowest = NOC_SPAN;
    for (uint32_t index = 0; index < REGIONS; index++)
        if (driver.regions[index].bytes)
            lowest = MIN(lowest, driver.regions[index].base);
    for (uint32_t index = 0; index < REGIONS; index++) {
        if (driver.regions[index].bytes)
            continue;
        program_region(index, (struct outbound){lowest - bytes, bytes, pinned}, target);
        *noc_address = 4 * NOC_SPAN + lowest - bytes;
        return 0;
    }
    return ENOSPC;
}

/* The firmware resets the cores before it turns them off. */
static void apply_power(uint32_t flags)
{
    if (stand_in.power & ~flags & CORES_ON)
        poke(SIM_BAR0, aim_own_window(COORDINATE(1, 2), COORDINATE(14, 11), SOFT_RESET_REGISTER), ALL_IN_RESET);
    stand_in.power = flags;
}

/* ---- Requests. Each reads its argument by byte offsets, and returns an errno. ---- */

static uint64_t get(const uint8_t *argument, size_t offset, size_t bytes)
{
    uint64_t value = 0;
    memcpy(&value, argument + offset, bytes);
    return value;
}

static void put(uint8_t *argument, size_t offset, size_t bytes, uint64_t value)
{
    memcpy(argument + offset, &value, bytes);
}

/* The caller's first word says how much room it has: all of that is cleared, and no more is filled. */
static int answer(uint8_t *argument, size_t offset, const void *reply, size_t bytes)
{
    size_t room = get(argument, 0, 4);
    memset(argument + offset, 0, room);
    memcpy(argument + offset, reply, MIN(room, bytes));
    return 0;
}

static int get_device_info(uint8_t *argument)
{
    const uint16_t reply[10] = {20, 0, 0x1E52, stand_in.device_id, 0x1E52, 0x40, 0xC1 << 8 | 2 << 3 | 1, 28, 3};
    return answer(argument, 4, reply, sizeof reply);
}

static int get_driver_info(uint8_t *argument)
{
    const uint8_t reply[12] = {12, 0, 0, 0, 2, 0, 0, 0, stand_in.version[0], stand_in.version[1], 1};
    return answer(argument, 4, reply, sizeof reply);
}

static int allocate_buffer(uint8_t *argument)
{
    uint32_t bytes = get(argument, 0, 4), index = argument[4], place = stand_in.regions_in_use * BUFFER_STRIDE;
    if (bytes == 0 || bytes % getpagesize() || bytes > 1U << 28 || driver.buffers[index].bytes)
        return EINVAL;
    if (bytes > stand_in.longest_free_run)
        return ENOMEM;
    uint64_t noc_address = 0;
    int error = argument[5] & 2 ? add_region(bytes, RAM_ADDRESS + place, 0, &noc_address) : 0;
    if (error)
        return error;
    driver.buffers[index].bytes = bytes;
    driver.buffers[index].place = place;
    const uint64_t reply[5] = {RAM_ADDRESS + place, BUFFER_OFFSET + ((uint64_t)index << 32), bytes, noc_address};
    memcpy(argument + 24, reply, sizeof reply);
    return 0;
}

static int pin_pages(uint8_t *argument)
{
    uint64_t flags = get(argument, 4, 4), address = get(argument, 8, 8), bytes = get(argument, 16, 8);
    bool is_contiguous = stand_in.has_iommu || bytes == (uint64_t)getpagesize();
    if (flags & ~0xFULL || (address | bytes) % getpagesize() || bytes == 0 || !is_contiguous)
        return EINVAL;
    require(flags & 4, "memory was pinned at low NoC addresses, which are the kernel's once the region is gone");
    uint64_t reply[2] = {IOMMU_ADDRESS};
    int error = add_region(bytes, IOMMU_ADDRESS, address, &reply[1]);
    if (error)
        return error;
    sim_map_host(stand_in.sim, IOMMU_ADDRESS, (void *)address, bytes);
    return answer(argument, 24, reply, sizeof reply);
}

static int unpin_pages(uint8_t *argument)
{
    for (uint32_t index = 0; index < REGIONS; index++) {
        const struct outbound *region = &driver.regions[index];
        if (region->pinned && region->pinned == get(argument, 0, 8) && region->bytes == get(argument, 8, 8) &&
            get(argument, 16, 8) == 0) {
            program_region(index, (struct outbound){0}, 0);
            sim_map_host(stand_in.sim, 0, NULL, 0);
            return 0;
        }
    }
    return EINVAL;
}

/* Not from 0, so that a window's id is not its place in the link's own list. */
static int allocate_window(uint8_t *argument)
{
    if (get(argument, 0, 8) != WINDOW_SIZE)
        return EINVAL;
    for (uint32_t id = stand_in.free_windows; id-- > 0;) {
        if (driver.windows[id].is_lent)
            continue;
        driver.windows[id].is_lent = true;
        put(argument, 16, 8, id);
        put(argument, 24, 8, UNCACHED_OFFSET + (uint64_t)id * WINDOW_SIZE);
        put(argument, 32, 8, COMBINING_OFFSET + (uint64_t)id * WINDOW_SIZE);
        put(argument, 40, 8, 0);
        return 0;
    }
    return ENOMEM;
}

static int configure_window(uint8_t *argument)
{
    uint64_t id = get(argument, 0, 4), address = get(argument, 8, 8);
    if (id >= DRIVER_WINDOW || !driver.windows[id].is_lent)
        return EPERM;
    if (address % WINDOW_SIZE)
        return EINVAL;
    require(!argument[24] && argument[26] <= STRICT && !argument[27], "a window is on NoC 1, posted or linked");
    struct window *window = &driver.windows[id];
    window->is_aimed = true;
    window->address = address;
    window->last = COORDINATE(get(argument, 16, 2), get(argument, 18, 2));
    window->first = argument[25] ? COORDINATE(get(argument, 20, 2), get(argument, 22, 2)) : 0;
    window->order = argument[26];
    program_window(id, window->first, window->last, address);
    return 0;
}

static int set_cleanup(uint8_t *argument)
{
    if (get(argument, 0, 4) != 32 || get(argument, 4, 4) || argument[8] > 1 || argument[9] > 64 || argument[10] > 64 ||
        argument[11] > 1 || get(argument, 16, 8) % 4)
        return EINVAL;
    driver.cleanup_core = argument[8] ? COORDINATE(argument[9], argument[10]) : 0;
    driver.cleanup_address = get(argument, 16, 8);
    driver.cleanup_word = get(argument, 24, 4);
    return 0;
}

static int set_power(uint8_t *argument)
{
    if (get(argument, 0, 4) != 40 || get(argument, 4, 4) || argument[8] || argument[9] > 0xEF ||
        stand_in.firmware_is_silent)
        return EINVAL;
    uint32_t unsaid = ~((1U << (argument[9] & 0xF)) - 1);
    apply_power((get(argument, 10, 2) | unsaid) & 0xF);
    return 0;
}

static int reset_card(uint8_t *argument)
{
    (void)argument;
    require(false, "the card was reset");
    return 0;
}

int system_ioctl(int file, unsigned long request, void *argument)
{
    static int (*const handlers[])(uint8_t *) = {
        [0] = get_device_info, [3] = allocate_buffer,  [5] = get_driver_info,   [6] = reset_card,   [7] = pin_pages,
        [10] = unpin_pages,    [11] = allocate_window, [13] = configure_window, [14] = set_cleanup, [15] = set_power,
    };
    stand_in.requests++;
    unsigned long number = request - 0xFA00;
    if (file != FILE_NUMBER)
        errno = EBADF;
    else if (stand_in.is_removed)
        errno = ENODEV;
    else
        errno = number < COUNT_OF(handlers) && handlers[number] ? handlers[number](argument) : EINVAL;
    return errno ? -1 : 0;
}

/* ---- The file ---- */

bool system_lacks(const char *path)
{
    return !stand_in.has_driver ||
           (strcmp(path, "/dev/tenstorrent/0") != 0 && strcmp(path, "/sys/module/tenstorrent") != 0);
}

int system_open(const char *path, int flags)
{
    bool must_wait = (stand_in.is_open || stand_in.is_busy) && flags & O_EXCL && !is_older_than(2, 10);
    require(!must_wait || flags & O_NONBLOCK, "an open would wait for ever");
    require(flags & O_EXCL, "another program could open the card");
    require(flags & O_CLOEXEC, "a child process would keep the card");
    errno = system_lacks(path) ? ENOENT : !stand_in.has_permission ? EACCES : must_wait ? EAGAIN : 0;
    if (errno)
        return -1;
    require((flags & O_ACCMODE) == O_RDWR, "the file cannot be mapped for writing");
    if (!(flags & O_APPEND))
        apply_power(0xF & ~FULL_CLOCK);
    stand_in.is_open = true;
    return FILE_NUMBER;
}

static bool has_mappings(void)
{
    unsigned char resident;
    for (uint32_t id = 0; id < DRIVER_WINDOW; id++)
        if (driver.windows[id].mapping && mincore(driver.windows[id].mapping, 1, &resident) == 0)
            return true;
    return driver.newest_buffer && mincore(driver.newest_buffer, 1, &resident) == 0;
}

/* In the driver's order. */
static void release_file(void)
{
    if (driver.cleanup_core)
        poke(SIM_BAR0, aim_own_window(0, driver.cleanup_core, driver.cleanup_address), driver.cleanup_word);
    driver.cleanup_core = 0;
    for (uint32_t index = 0; index < REGIONS; index++)
        if (driver.regions[index].bytes)
            program_region(index, (struct outbound){0}, 0);
    if (stand_in.turns_power_off)
        apply_power(0);
}

void system_close(int file)
{
    require(file == FILE_NUMBER && stand_in.is_open, "a file was closed that is not open");
    require(!has_mappings(), "a mapping keeps the file open, and the card busy");
    release_file();
    memset(driver.windows, 0, sizeof driver.windows);
    memset(driver.buffers, 0, sizeof driver.buffers);
    driver.newest_buffer = NULL;
    require(madvise(driver.ram_view, RAM_BYTES, MADV_REMOVE) == 0, "cannot clear the buffers");
    stand_in.is_open = false;
}

void stand_in_kill_process(void)
{
    release_file();
    stand_in.is_removed = true;
}

/* A window's mapping has no memory behind it, so any access that goes round mmio.h faults. */
void *system_map(int file, uint64_t offset, size_t bytes, void *address)
{
    int placement = address ? MAP_FIXED : 0;
    errno = EINVAL;
    if (file != FILE_NUMBER)
        return NULL;
    if (offset >= BUFFER_OFFSET) {
        uint64_t index = (offset - BUFFER_OFFSET) >> 32;
        if (index >= BUFFER_INDICES || (uint32_t)offset || bytes > driver.buffers[index].bytes)
            return NULL;
        sim_map_host(stand_in.sim, RAM_ADDRESS, driver.ram_view, RAM_BYTES);
        return driver.newest_buffer = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | placement, driver.ram,
                                           driver.buffers[index].place);
    }
    uint64_t id = (offset - (offset >= COMBINING_OFFSET ? COMBINING_OFFSET : UNCACHED_OFFSET)) / WINDOW_SIZE;
    if (id >= DRIVER_WINDOW || offset % WINDOW_SIZE || bytes > WINDOW_SIZE || !driver.windows[id].is_lent)
        return NULL;
    driver.windows[id].combines = offset >= COMBINING_OFFSET;
    return driver.windows[id].mapping = mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | placement, -1, 0);
}

/* ---- Accesses through windows ---- */

static void check_access(const struct window *window, const struct access *access)
{
    bool is_bank = COORDINATE_X(window->last) >= 17, is_core = !is_bank && COORDINATE_Y(window->last) >= 2;
    bool is_memory = !window->first && (is_bank || (is_core && access->address < L1_BYTES));
    require(window->is_aimed, "a window was used before it was aimed");
    require(access->address % 4 == 0, "an access is not aligned");
    require(is_memory || (!window->combines && window->order == STRICT), "registers were combined, or out of order");
    require(!is_core || stand_in.power & CORES_ON, "a core was touched while it was off");
    require(!is_bank || stand_in.power & DRAM_ON, "DRAM was touched while it was off");
    if (!access->is_write) {
        driver.in_flight = NO_WRITES;
        return;
    }
    require(driver.in_flight == NO_WRITES || (driver.in_flight == STRICT_WRITES && window->order == STRICT),
            "a write may overtake an earlier one");
    driver.in_flight = window->order == STRICT ? STRICT_WRITES : LOOSE_WRITES;
}

static void transfer(const volatile uint32_t *device, struct access access)
{
    uint32_t id = 0;
    while (id < DRIVER_WINDOW && (uintptr_t)device - (uintptr_t)driver.windows[id].mapping >= WINDOW_SIZE)
        id++;
    require(id < DRIVER_WINDOW, "an access is in no window");
    if (id == DRIVER_WINDOW || stand_in.is_removed)
        return;
    const struct window *window = &driver.windows[id];
    uint64_t offset = (uintptr_t)device - (uintptr_t)window->mapping;
    access.coordinate = window->first ? 0 : window->last;
    access.address = window->address + offset;
    check_access(window, &access);

    uint32_t bytes = (uint32_t)(access.count * sizeof *access.words);
    if (!access.is_write)
        sim_read(stand_in.sim, SIM_BAR0, (uint64_t)id * WINDOW_SIZE + offset, access.words, bytes);
    if (stand_in.tamper)
        stand_in.tamper(&access);
    if (access.is_write)
        sim_write(stand_in.sim, SIM_BAR0, (uint64_t)id * WINDOW_SIZE + offset, access.words, bytes);
}

static uint32_t bounce[WINDOW_SIZE / sizeof(uint32_t)];

/* A card that has left the bus reads as all ones. */
void mmio_read(const volatile uint32_t *device, void *host, size_t words)
{
    memset(bounce, 0xFF, words * sizeof *bounce);
    transfer(device, (struct access){.words = bounce, .count = words});
    memcpy(host, bounce, words * sizeof *bounce);
}

void mmio_write(volatile uint32_t *device, const void *host, size_t words)
{
    memcpy(bounce, host, words * sizeof *bounce);
    transfer(device, (struct access){.is_write = true, .words = bounce, .count = words});
}

/* ---- Time is the simulator's, and goes on ever faster when the chip has nothing to do ---- */

double system_seconds(void)
{
    return sim_seconds(stand_in.sim) * stand_in.slowdown + driver.idle_seconds;
}

void system_yield(void)
{
    require(stand_in.is_removed || stand_in.power & FULL_CLOCK, "a step ran at the idle clock");
    if (stand_in.on_yield)
        stand_in.on_yield();
    driver.idle_stride = sim_run(stand_in.sim, 2e-6) ? 0 : MIN(2 * driver.idle_stride + 1e-6, 0.25);
    driver.idle_seconds += driver.idle_stride;
}

/* ---- For the tests ---- */

bool stand_in_holds_in_reset(uint32_t core)
{
    uint32_t bits;
    sim_read(stand_in.sim, SIM_BAR0, aim_own_window(0, core, SOFT_RESET_REGISTER), &bits, sizeof bits);
    return bits == ALL_IN_RESET;
}

void stand_in_create(struct sim_options options)
{
    stand_in = (struct stand_in){
        .has_driver = true,
        .has_permission = true,
        .turns_power_off = true,
        .device_id = 0xB140,
        .version = {2, 10},
        .free_windows = DRIVER_WINDOW,
        .longest_free_run = 4 << 20,
        .slowdown = 1,
        .sim = sim_create(options),
    };
    memset(&driver, 0, sizeof driver);
    driver.ram = memfd_create("stand-in", MFD_CLOEXEC);
    assert_true(stand_in.sim && ftruncate(driver.ram, RAM_BYTES) == 0);
    driver.ram_view = mmap(NULL, RAM_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, driver.ram, 0);
    assert_ptr_not_equal(driver.ram_view, MAP_FAILED);
}

void stand_in_destroy(void)
{
    sim_destroy(stand_in.sim);
    munmap(driver.ram_view, RAM_BYTES);
    close(driver.ram);
}
