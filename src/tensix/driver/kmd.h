/* A card's file under tt-kmd, Tenstorrent's kernel driver. Each way to fail says what the owner can do about it. */
#pragma once

#include "ingot.h"
#include "tensix/driver/requests.h"

struct kmd {
    uint32_t number;
    char path[32];
    int file; /* negative unless it is open */
    char identity[96];
};

/* These three in order, and kmd_close whatever came of them. `number` is the user's text, or NULL for card 0. */
ingot_status kmd_find(const char *number, struct kmd *kmd, ingot_error *err);
ingot_status kmd_open(struct kmd *kmd, ingot_error *err);
ingot_status kmd_identify(struct kmd *kmd, ingot_error *err);
void kmd_close(struct kmd *kmd);

/* `purpose` ends the sentence "the driver would not ...". */
ingot_status kmd_ask(const struct kmd *kmd, enum kmd_request request, void *argument, const char *purpose,
                     ingot_error *err);

/* At `*address`, or anywhere if that is NULL. */
ingot_status kmd_map(const struct kmd *kmd, uint64_t offset, size_t bytes, void **address, ingot_error *err);
