/* A card, through its link: reads and writes of any length, to tiles that are known to exist. */
#pragma once

#include "tensix/grid.h"
#include "tensix/link.h"

struct telemetry {
    uint32_t firmware; /* a byte each for major, minor, patch and build; 0 if it does not say */
    struct harvesting harvesting;
    bool tells_harvesting, translates;
};

struct card {
    struct link *link;
    struct telemetry telemetry;
    struct grid grid;
    double clock_hz;               /* when the telemetry was last read */
    struct aim aims[LINK_WINDOWS]; /* aiming a window is slow, so each stays where it was */
};

/* Takes the link over, also on failure, and reads the grid from the card's telemetry. */
ingot_status card_open(struct link *link, struct card *card, ingot_error *err);
void card_close(struct card *card);

/* Needs only the card's link. */
ingot_status card_read_telemetry(struct card *card, ingot_error *err);

ingot_status card_read(struct card *card, uint32_t coordinate, uint64_t address, void *data, size_t bytes,
                       ingot_error *err);
ingot_status card_write(struct card *card, uint32_t coordinate, uint64_t address, const void *data, size_t bytes,
                        ingot_error *err);

/* To the same address in every core. A failure shows in the next read or write. */
void card_broadcast(struct card *card, uint64_t address, const void *data, size_t bytes);
