/* The link to a card, through tt-kmd. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "tensix/driver/host_memory.h"
#include "tensix/driver/mmio.h"
#include "tensix/driver/power.h"
#include "tensix/driver/system.h"
#include "tensix/tensix.h"

#define PATIENCE_SECONDS 2.0
#define SECONDS_PER_PAUSE 2e-6

struct tt_link {
    struct link link;
    char name[16];
    struct kmd kmd;
    struct power power;
    struct host_memory host;
    struct {
        uint32_t id;
        void *mapping;
    } windows[LINK_WINDOWS];
    bool strict_writes_in_flight;
};

/* Strict order lets the card have few writes in flight, and an uncached mapping sends each word alone. Bulk windows
 * have neither; nor may they show registers, because a processor reads a write-combining mapping speculatively. */
static bool is_bulk(uint32_t window)
{
    return window < BULK_WINDOWS;
}

static struct tt_link *if_usable(struct link *link)
{
    struct tt_link *tt = (struct tt_link *)link;
    return link->failure.status == INGOT_OK && power_use(&tt->power, &link->failure) == INGOT_OK ? tt : NULL;
}

static void aim_window(struct link *link, uint32_t window, struct aim aim)
{
    struct tt_link *tt = if_usable(link);
    if (!tt)
        return;
    bool multicast = aim.first != aim.last;
    struct kmd_aim request = {
        .id = tt->windows[window].id,
        .address = aim.address,
        .last_x = COORDINATE_X(aim.last),
        .last_y = COORDINATE_Y(aim.last),
        .first_x = multicast ? COORDINATE_X(aim.first) : 0,
        .first_y = multicast ? COORDINATE_Y(aim.first) : 0,
        .multicast = multicast,
        .order = is_bulk(window) ? KMD_WRITES_IN_ANY_ORDER : KMD_STRICT_ORDER,
    };
    (void)kmd_ask(&tt->kmd, KMD_CONFIGURE_TLB, &request, "aim a PCI window", &link->failure);
}

/* NULL if there is nothing to do, or it must not be done. */
static volatile uint32_t *words_at(struct link *link, uint32_t window, uint32_t offset, uint32_t bytes)
{
    struct tt_link *tt = if_usable(link);
    if (!tt || bytes == 0)
        return NULL;
    if ((offset | bytes) % sizeof(uint32_t) == 0)
        return (volatile uint32_t *)tt->windows[window].mapping + offset / sizeof(uint32_t);
    error_set(&link->failure, INGOT_BAD_ARGUMENT, "a card takes whole words, not %u bytes at %#x", bytes, offset);
    return NULL;
}

static void read_window(struct link *link, uint32_t window, uint32_t offset, void *data, uint32_t bytes)
{
    volatile uint32_t *words = words_at(link, window, offset, bytes);
    if (words)
        mmio_read(words, data, bytes / sizeof *words);
}

/* A read is answered only when every earlier write has landed. */
static void await_writes(const volatile uint32_t *any_memory)
{
    uint32_t word;
    mmio_read(any_memory, &word, 1);
}

static void write_window(struct link *link, uint32_t window, uint32_t offset, const void *data, uint32_t bytes)
{
    struct tt_link *tt = (struct tt_link *)link;
    volatile uint32_t *words = words_at(link, window, offset, bytes);
    if (!words)
        return;
    if (is_bulk(window) && tt->strict_writes_in_flight)
        await_writes(words);
    mmio_write(words, data, bytes / sizeof *words);
    if (is_bulk(window))
        await_writes(words);
    tt->strict_writes_in_flight = !is_bulk(window);
}

static ingot_status pin(struct link *link, size_t bytes, struct pinned *pinned, ingot_error *err)
{
    struct tt_link *tt = (struct tt_link *)link;
    TRY(link_check(link, err));
    TRY(host_memory_provide(&tt->host, &tt->kmd, bytes, err));
    *pinned = tt->host.run;
    return INGOT_OK;
}

/* It never sleeps: waking would add a twentieth to a decode step. */
static double pause_briefly(struct link *link)
{
    (void)if_usable(link);
    double start = system_seconds();
    double elapsed;
    do {
        system_yield();
        elapsed = system_seconds() - start;
    } while (elapsed < SECONDS_PER_PAUSE);
    return elapsed;
}

static ingot_status stop_at_exit(struct link *link, uint32_t core, ingot_error *err)
{
    struct kmd_cleanup request = {.bytes = sizeof request,
                                  .enabled = true,
                                  .x = COORDINATE_X(core),
                                  .y = COORDINATE_Y(core),
                                  .address = SOFT_RESET,
                                  .word = EVERY_PROCESSOR};
    return kmd_ask(&((struct tt_link *)link)->kmd, KMD_SET_NOC_CLEANUP, &request, "agree to stop the cores at exit",
                   err);
}

/* Each mapping keeps the file open. Once it is closed, the driver takes back windows, memory and power. */
static void close_link(struct link *link)
{
    struct tt_link *tt = (struct tt_link *)link;
    power_end(&tt->power);
    for (uint32_t window = 0; window < LINK_WINDOWS; window++)
        if (tt->windows[window].mapping)
            munmap(tt->windows[window].mapping, WINDOW_BYTES);
    host_memory_unmap(&tt->host);
    kmd_close(&tt->kmd);
    free(tt);
}

static const struct link_ops tt_ops = {
    .aim = aim_window,
    .read = read_window,
    .write = write_window,
    .pin = pin,
    .pause = pause_briefly,
    .close = close_link,
    .stop_at_exit = stop_at_exit,
};

static ingot_status prepare(struct tt_link *tt, ingot_error *err)
{
    for (uint32_t window = 0; window < LINK_WINDOWS; window++) {
        struct kmd_window request = {.bytes = WINDOW_BYTES};
        TRY(kmd_ask(&tt->kmd, KMD_ALLOCATE_TLB, &request, "lend a PCI window", err));
        tt->windows[window].id = request.answer.id;
        TRY(kmd_map(&tt->kmd, is_bulk(window) ? request.answer.combining_offset : request.answer.uncached_offset,
                    WINDOW_BYTES, &tt->windows[window].mapping, err));
    }
    return power_start(&tt->power, &tt->kmd, err);
}

ingot_status link_on_kmd(struct kmd *kmd, struct link **link, ingot_error *err)
{
    struct tt_link *tt = calloc(1, sizeof *tt);
    if (!tt)
        return FAIL_NO_MEMORY(err);
    tt->link = (struct link){.ops = &tt_ops, .name = tt->name, .patience = PATIENCE_SECONDS};
    (void)snprintf(tt->name, sizeof tt->name, "card %u", kmd->number);
    tt->kmd = *kmd;
    kmd->file = -1;
    ingot_status status = prepare(tt, err);
    if (status == INGOT_OK)
        *link = &tt->link;
    else
        close_link(&tt->link);
    return status;
}

bool tensix_has_card(void)
{
    struct kmd kmd;
    return kmd_find(NULL, &kmd, NULL) == INGOT_OK;
}

static ingot_status attach(const char *number, struct kmd *kmd, struct link **link, ingot_error *err)
{
    TRY(kmd_find(number, kmd, err));
    TRY(kmd_open(kmd, err));
    TRY(kmd_identify(kmd, err));
    return link_on_kmd(kmd, link, err);
}

ingot_status link_open_tt(const struct device_options *options, struct link **link, ingot_error *err)
{
    struct kmd kmd;
    ingot_status status = attach(options->variant, &kmd, link, err);
    kmd_close(&kmd);
    return status;
}
