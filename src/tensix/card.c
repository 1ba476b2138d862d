#include "tensix/card.h"

#include <string.h>

#include "base/error.h"

/* Each bank has a window of its own, and so has the doorbell. */
enum { WINDOW_L1 = MAX_BANKS, WINDOW_HUB, WINDOW_OTHERS };

_Static_assert((int)WINDOW_HUB == (int)BULK_WINDOWS && (int)WINDOW_OTHERS < (int)LINK_WINDOWS,
               "the link's windows do not fit");

/* In the management processor: pointers to the telemetry's values and to its table of tags. */
#define TELEMETRY_VALUES 0x80030430U
#define TELEMETRY_TABLE 0x80030434U

enum {
    MANAGEMENT_RAM = 0x10000000,
    MANAGEMENT_RAM_BYTES = 512 << 10,
    TELEMETRY_MAJOR_VERSION = 1,
    MAX_TELEMETRY_ENTRIES = 1024,

    TAG_CLOCK_MHZ = 14,
    TAG_FIRMWARE = 28,
    TAG_ENABLED_COLUMNS = 34,
    TAG_ENABLED_BANKS = 36,
    TAG_TRANSLATION = 40,
    TAG_FIRMWARE_PORTS = 72,
};

static uint32_t window_for(const struct card *card, uint32_t first, uint32_t last, uint64_t address)
{
    for (uint32_t bank = 0; bank < card->grid.n_banks; bank++)
        if (card->grid.banks[bank] == first)
            return bank;
    if (first != last || first == ARC_COORDINATE || address >= L1_BYTES)
        return WINDOW_OTHERS;
    return first == card->grid.cores[HUB_CORE] ? WINDOW_HUB : WINDOW_L1;
}

/* Reads into `into`, or else writes `from`. */
static void transfer(struct card *card, uint32_t first, uint32_t last, uint64_t address, uint8_t *into,
                     const uint8_t *from, size_t bytes)
{
    struct link *link = card->link;
    uint32_t window = window_for(card, first, last, address);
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

/* A read from anywhere else might never be answered. */
static bool is_management_ram(uint64_t address, uint32_t words)
{
    return address % sizeof(uint32_t) == 0 && address >= MANAGEMENT_RAM &&
           address + words * sizeof(uint32_t) <= MANAGEMENT_RAM + MANAGEMENT_RAM_BYTES;
}

/* The table is a version, a count, and entries of tag | index << 16. */
struct tag_table {
    uint64_t values;
    uint32_t count, entries[MAX_TELEMETRY_ENTRIES];
};

static ingot_status read_tag_table(struct card *card, struct tag_table *tags, ingot_error *err)
{
    uint64_t table = read_management_word(card, TELEMETRY_TABLE);
    tags->values = read_management_word(card, TELEMETRY_VALUES);
    bool has_table = is_management_ram(table, 2);
    uint32_t major = has_table ? read_management_word(card, table) >> 16 & 0xFF : 0;
    tags->count = has_table ? read_management_word(card, table + sizeof(uint32_t)) : 0;
    TRY(link_check(card->link, err));
    if (table == UINT32_MAX)
        return FAIL(err, INGOT_DEVICE, "the card does not answer: reset it with `tt-smi -r`, or else cycle its power");
    if (major > TELEMETRY_MAJOR_VERSION)
        return FAIL(err, INGOT_UNSUPPORTED,
                    "the card's telemetry is of version %u, and this Ingot knows only %d: update Ingot", major,
                    TELEMETRY_MAJOR_VERSION);
    if (tags->count == 0 || tags->count > MAX_TELEMETRY_ENTRIES || !is_management_ram(table, 2 + tags->count))
        return FAIL(
            err, INGOT_DEVICE,
            "the card's firmware publishes no telemetry: reset it with `tt-smi -r`, or update it with tt-flash");
    for (uint32_t i = 0; i < tags->count; i++)
        tags->entries[i] = read_management_word(card, table + (2 + i) * sizeof(uint32_t));
    return INGOT_OK;
}

static uint32_t read_tag(struct card *card, const struct tag_table *tags, uint16_t tag, uint32_t if_absent)
{
    for (uint32_t i = 0; i < tags->count; i++) {
        uint64_t address = tags->values + (tags->entries[i] >> 16) * sizeof(uint32_t);
        if ((uint16_t)tags->entries[i] == tag && is_management_ram(address, 1))
            return read_management_word(card, address);
    }
    return if_absent;
}

ingot_status card_read_telemetry(struct card *card, ingot_error *err)
{
    struct tag_table tags;
    TRY(read_tag_table(card, &tags, err));
    struct telemetry *telemetry = &card->telemetry;
    card->clock_hz = read_tag(card, &tags, TAG_CLOCK_MHZ, 0) * 1e6;
    telemetry->firmware = read_tag(card, &tags, TAG_FIRMWARE, 0);
    telemetry->translates = read_tag(card, &tags, TAG_TRANSLATION, true);
    telemetry->harvesting.columns = read_tag(card, &tags, TAG_ENABLED_COLUMNS, UINT32_MAX);
    telemetry->harvesting.banks = read_tag(card, &tags, TAG_ENABLED_BANKS, UINT32_MAX);
    telemetry->harvesting.firmware_ports = read_tag(card, &tags, TAG_FIRMWARE_PORTS, 0);
    telemetry->tells_harvesting =
        telemetry->harvesting.columns != UINT32_MAX && telemetry->harvesting.banks != UINT32_MAX;
    return link_check(card->link, err);
}

/* ttsim tells no harvesting, and has none. To guess so on a card would hang it. */
static ingot_status read_grid(struct card *card, ingot_error *err)
{
    TRY(card_read_telemetry(card, err));
    struct harvesting harvesting = card->telemetry.harvesting;
    if (!card->telemetry.tells_harvesting && !card->link->simulated)
        return FAIL(err, INGOT_UNSUPPORTED,
                    "the card's firmware does not say which cores and banks work: update it with tt-flash");
    if (!card->telemetry.translates)
        return FAIL(err, INGOT_UNSUPPORTED,
                    "the card's firmware does not translate NoC coordinates: update it with tt-flash");
    if (!grid_from_harvesting(harvesting, &card->grid))
        return FAIL(
            err, INGOT_UNSUPPORTED,
            "the card reports core columns %#x and DRAM banks %#x, as no Blackhole does: reset it with `tt-smi -r`",
            harvesting.columns, harvesting.banks);
    /* No step starts and no phase ends without the hub. */
    const struct link_ops *ops = card->link->ops;
    return ops->stop_at_exit ? ops->stop_at_exit(card->link, card->grid.cores[HUB_CORE], err) : INGOT_OK;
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
