/* Running one or two small kernels on a simulator of their own. */
#pragma once

#include "stage.h"
#include "tensix/card.h"

/* The hardware's names for the processors. */
enum processor { B, T0, T1, T2, NC };

struct part {
    const char *kernel;
    enum processor processor;
    uint32_t operand, value;
};

struct scene {
    struct part lead;    /* on HOME */
    struct part partner; /* if any; it starts first */
    bool partner_is_peer;
    const char *board;
    const uint32_t *flags;                       /* AREA_BYTES for FLAGS, if not zeros */
    void (*host)(struct card *card, bool buggy); /* what the host does once the lead is done, if anything */
};

struct outcome {
    struct result result; /* the lead's */
    ingot_error failure;
};

/* A seed of 0 turns the checks off. A kernel that runs on and on ends with neither a result nor a failure. */
struct outcome play(const struct scene *scene, bool buggy, uint64_t seed);

uint32_t kernel_address(struct part part);
