#include "tensix/card.h"

#include <string.h>

#include "base/error.h"

/* Each bank has a window of its own, and so has the doorbell. */
enum { WINDOW_HUB = MAX_BANKS, WINDOW_OTHERS };

_Static_assert((int)WINDOW_OTHERS < (int)LINK_WINDOWS, "a link has too few windows");

/* In the management processor: pointers to the telemetry's values and to its table of tags. */
#define TELEMETRY_VALUES 0x80030430U
#define TELEMETRY_TABLE 0x80030434U

enum {
    TAG_CLOCK_MHZ = 14,
    TAG_ENABLED_COLUMNS = 34,
    TAG_ENABLED_BANKS = 36,
    TAG_FIRMWARE_PORTS = 72,
    MAX_TELEMETRY_ENTRIES = 1024
};

static uint32_t window_for(const struct card *card, uint32_t first, uint32_t last)
{
    for (uint32_t bank = 0; bank < card->grid.n_banks; bank++)
        if (card->grid.banks[bank] == first)
            return bank;
    return first == last && first == card->grid.cores[HUB_CORE] ? WINDOW_HUB : WINDOW_OTHERS;
}

/* Reads into `into`, or else writes `from`. */
static void transfer(struct card *card, uint32_t first, uint32_t last, uint64_t address, uint8_t *into,
                     const uint8_t *from, size_t bytes)
{
    struct link *link = card->link;
    uint32_t window = window_for(card, first, last);
    for (size_t done = 0; done < bytes;) {
        uint32_t offset = (address + done) % WINDOW_BYTES;
        uint32_t length = (uint32_t)MIN(bytes - done, WINDOW_BYTES - offset);
        struct aim aim = {first, last, address + done - offset};
        if (memcmp(&aim, &card->aims[window], sizeof aim) != 0) {
            link->ops->aim(link, window, aim);
            card->aims[window] = aim;
        }
        if (into)
            link->ops->read(link, window, offset, into + done, length);
        else
            link->ops->write(link, window, offset, from + done, length);
        done += length;
    }
}

static ingot_status check_coordinate(const struct card *card, uint32_t coordinate, ingot_error *err)
{
    if (!grid_has(&card->grid, coordinate))
        return FAIL(err, INGOT_DEVICE, "this card has no tile at (%u, %u)", COORDINATE_X(coordinate),
                    COORDINATE_Y(coordinate));
    return INGOT_OK;
}

ingot_status card_read(struct card *card, uint32_t coordinate, uint64_t address, void *data, size_t bytes,
                       ingot_error *err)
{
    TRY(check_coordinate(card, coordinate, err));
    transfer(card, coordinate, coordinate, address, data, NULL, bytes);
    return link_check(card->link, err);
}

ingot_status card_write(struct card *card, uint32_t coordinate, uint64_t address, const void *data, size_t bytes,
                        ingot_error *err)
{
    TRY(check_coordinate(card, coordinate, err));
    transfer(card, coordinate, coordinate, address, NULL, data, bytes);
    return link_check(card->link, err);
}

void card_broadcast(struct card *card, uint64_t address, const void *data, size_t bytes)
{
    transfer(card, card->grid.first, card->grid.last, address, NULL, data, bytes);
}

static uint32_t read_management_word(struct card *card, uint64_t address)
{
    uint32_t word = 0;
    transfer(card, ARC_COORDINATE, ARC_COORDINATE, address, (uint8_t *)&word, NULL, sizeof word);
    return word;
}

/* The table is a version, a count, and entries of tag | index << 16. A mask that is absent means all are enabled. */
static ingot_status read_grid(struct card *card, ingot_error *err)
{
    uint64_t table = read_management_word(card, TELEMETRY_TABLE);
    uint64_t values = read_management_word(card, TELEMETRY_VALUES);
    uint32_t entries = table && values ? read_management_word(card, table + sizeof(uint32_t)) : 0;
    TRY(link_check(card->link, err));
    if (entries == 0 || entries > MAX_TELEMETRY_ENTRIES)
        return FAIL(err, INGOT_DEVICE, "the card's firmware publishes no telemetry");

    struct harvesting harvesting = {.columns = UINT32_MAX, .banks = UINT32_MAX};
    for (uint32_t i = 0; i < entries; i++) {
        uint32_t entry = read_management_word(card, table + (2 + i) * sizeof(uint32_t));
        uint64_t value = values + (entry >> 16) * sizeof(uint32_t);
        if ((uint16_t)entry == TAG_CLOCK_MHZ)
            card->clock_hz = read_management_word(card, value) * 1e6;
        if ((uint16_t)entry == TAG_ENABLED_COLUMNS)
            harvesting.columns = read_management_word(card, value);
        if ((uint16_t)entry == TAG_ENABLED_BANKS)
            harvesting.banks = read_management_word(card, value);
        if ((uint16_t)entry == TAG_FIRMWARE_PORTS)
            harvesting.firmware_ports = read_management_word(card, value);
    }
    if (!grid_from_harvesting(harvesting, &card->grid))
        return FAIL(err, INGOT_UNSUPPORTED,
                    "the card reports core columns %#x and DRAM banks %#x, as no Blackhole does", harvesting.columns,
                    harvesting.banks);
    return INGOT_OK;
}

ingot_status card_open(struct link *link, struct card *card, ingot_error *err)
{
    *card = (struct card){.link = link};
    ingot_status status = read_grid(card, err);
    if (status != INGOT_OK)
        card_close(card);
    return status;
}

void card_close(struct card *card)
{
    if (card->link)
        card->link->ops->close(card->link);
    card->link = NULL;
}
