#include "tensix/driver/kmd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensix/driver/system.h"

#define MODULE_FOLDER "/sys/module/tenstorrent"

enum {
    BLACKHOLE = 0xB140,
    WORMHOLE = 0x401E,
    INTERFACE = 2,
    OLDEST_MAJOR = 2,
    OLDEST_MINOR = 10, /* before it, an exclusive open succeeds and excludes nobody */
    MOST_DIGITS = 4,
};

ingot_status kmd_find(const char *number, struct kmd *kmd, ingot_error *err)
{
    *kmd = (struct kmd){.file = -1};
    number = number ? number : "0";
    size_t digits = strspn(number, "0123456789");
    if (digits == 0 || digits > MOST_DIGITS || number[digits])
        return FAIL(err, INGOT_BAD_ARGUMENT, "a card is named by its number, as in tt:0, not '%s'", number);
    kmd->number = (uint32_t)strtoul(number, NULL, 10);
    (void)snprintf(kmd->path, sizeof kmd->path, "/dev/tenstorrent/%u", kmd->number);
    if (!system_lacks(kmd->path))
        return INGOT_OK;
    if (system_lacks(MODULE_FOLDER))
        return FAIL(err, INGOT_DEVICE,
                    "Tenstorrent's driver is not loaded: install tt-kmd %d.%d or later and run `sudo modprobe "
                    "tenstorrent`; without a card, try --device sim",
                    OLDEST_MAJOR, OLDEST_MINOR);
    return FAIL(err, INGOT_DEVICE,
                "the driver is loaded, but there is no %s: `ls /dev/tenstorrent` lists its cards, `lspci -d 1e52:` "
                "those on the bus, and a container must be given the device",
                kmd->path);
}

ingot_status kmd_open(struct kmd *kmd, ingot_error *err)
{
    /* To this driver, O_EXCL means alone, O_NONBLOCK without waiting for that, and O_APPEND that we ask for power. */
    kmd->file = system_open(kmd->path, O_RDWR | O_CLOEXEC | O_EXCL | O_NONBLOCK | O_APPEND);
    if (kmd->file >= 0)
        return INGOT_OK;
    if (errno == EAGAIN)
        return FAIL(err, INGOT_DEVICE,
                    "card %u is in use, and Ingot needs it alone: end the processes in "
                    "/proc/driver/tenstorrent/%u/pids, monitors such as tt-smi included",
                    kmd->number, kmd->number);
    if (errno == EACCES || errno == EPERM)
        return FAIL(err, INGOT_DEVICE,
                    "no permission to read and write %s: install tt-kmd's udev rule, or join the group that owns the "
                    "file; a container must be given the device",
                    kmd->path);
    return FAIL(err, INGOT_DEVICE, "cannot open %s: %s", kmd->path, strerror(errno));
}

ingot_status kmd_identify(struct kmd *kmd, ingot_error *err)
{
    struct kmd_device_info card = {.room = sizeof card.answer};
    TRY(kmd_ask(kmd, KMD_GET_DEVICE_INFO, &card, "describe the card", err));
    if (card.answer.device == WORMHOLE)
        return FAIL(err, INGOT_UNSUPPORTED, "card %u is a Wormhole, and Ingot runs only on Blackhole", kmd->number);
    if (card.answer.device != BLACKHOLE)
        return FAIL(err, INGOT_UNSUPPORTED, "card %u is PCI device %04x:%04x, and Ingot runs only on Blackhole",
                    kmd->number, card.answer.vendor, card.answer.device);

    struct kmd_driver_info driver = {.room = sizeof driver.answer};
    TRY(kmd_ask(kmd, KMD_GET_DRIVER_INFO, &driver, "tell its version", err));
    char version[24];
    (void)snprintf(version, sizeof version, "tt-kmd %u.%u.%u", driver.answer.major, driver.answer.minor,
                   driver.answer.patch);
    if ((driver.answer.major << 8 | driver.answer.minor) < (OLDEST_MAJOR << 8 | OLDEST_MINOR))
        return FAIL(err, INGOT_UNSUPPORTED, "%s is too old to keep other programs off the card: install %d.%d or later",
                    version, OLDEST_MAJOR, OLDEST_MINOR);
    if (driver.answer.interface != INTERFACE)
        return FAIL(err, INGOT_UNSUPPORTED, "%s has interface %u, and this Ingot knows only %d: update Ingot", version,
                    driver.answer.interface, INTERFACE);

    uint32_t place = card.answer.bus_slot_function;
    (void)snprintf(kmd->identity, sizeof kmd->identity, "Blackhole, board %04x, at %04x:%02x:%02x.%u, under %s",
                   card.answer.board, card.answer.domain, place >> 8, place >> 3 & 31, place & 7, version);
    return INGOT_OK;
}

void kmd_close(struct kmd *kmd)
{
    if (kmd->file >= 0)
        system_close(kmd->file);
    kmd->file = -1;
}

static ingot_status refusal(const struct kmd *kmd, const char *purpose, ingot_error *err)
{
    if (errno == ENODEV)
        return FAIL(err, INGOT_DEVICE, "card %u was removed, or is in the middle of a reset", kmd->number);
    return FAIL(err, errno == ENOMEM ? INGOT_NO_MEMORY : INGOT_DEVICE, "the driver would not %s (%s)", purpose,
                strerror(errno));
}

ingot_status kmd_ask(const struct kmd *kmd, enum kmd_request request, void *argument, const char *purpose,
                     ingot_error *err)
{
    return system_ioctl(kmd->file, request, argument) == 0 ? INGOT_OK : refusal(kmd, purpose, err);
}

ingot_status kmd_map(const struct kmd *kmd, uint64_t offset, size_t bytes, void **address, ingot_error *err)
{
    *address = system_map(kmd->file, offset, bytes, *address);
    return *address ? INGOT_OK : refusal(kmd, "map its memory", err);
}
