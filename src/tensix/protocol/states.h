/* An op's states in DRAM. Each slot is some stripes of one size, and they are dealt round the banks slot after slot. */
#pragma once

#include "tensix/protocol/step_record.h"

struct states {
    uint32_t address, slots;
};

struct state_shape {
    uint32_t stripes, stripe_bytes; /* in a slot */
};

/* In each bank. */
static inline uint64_t states_bytes(uint32_t slots, struct state_shape shape, uint32_t n_banks)
{
    return (uint64_t)DIV_UP(slots * shape.stripes, n_banks) * shape.stripe_bytes;
}

static inline struct dram_place state_place(struct states states, struct state_shape shape, uint32_t slot,
                                            uint32_t stripe, uint32_t n_banks)
{
    return stripe_place((struct stripes){states.address, 0}, slot * shape.stripes + stripe, shape.stripe_bytes,
                        n_banks);
}

static inline enum refusal states_check(const struct core_layout *layout, struct states states,
                                        struct state_shape shape)
{
    REQUIRE(states.slots > 0, REFUSED_EMPTY);
    REQUIRE((uint64_t)states.slots * shape.stripes <= INT32_MAX &&
                region_holds(layout->caches, states.address, states_bytes(states.slots, shape, layout->n_banks)),
            REFUSED_WINDOW);
    return ACCEPTED;
}
