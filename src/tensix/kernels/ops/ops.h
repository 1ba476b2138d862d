/* Each op's file holds its parts for the fetcher, the mover and compute side by side, so that what one pushes and the
 * next takes can be read together. A processor's program keeps only its own parts. */
#pragma once

#include "tensix/kernels/core.h"

typedef void op_part(const struct descriptor *descriptor);

op_part embed_move, pick_move;
op_part squares_compute, norm_fetch, norm_move, norm_compute;
op_part matmul_fetch, matmul_move, matmul_compute;
op_part blocked_move, blocked_compute;
op_part expand_fetch, expand_move, expand_compute;
op_part elementwise_fetch, elementwise_move, elementwise_compute;
op_part rope_move, rope_compute;
op_part append_move, append_compute;
op_part attend_move, attend_compute;
op_part merge_move, merge_compute;
op_part convolve_fetch, convolve_move, convolve_compute;
op_part delta_rule_move, delta_rule_compute;
op_part route_move;
op_part to_experts_move, to_experts_compute;
op_part from_experts_move, from_experts_compute;
op_part emit_move;

/* An op that starts early is posted before its phase, so that its set-up overlaps the barrier. Its mover's part calls
 * this before it touches another core, and compute writes nothing that does not depend on what is then gathered. */
void await_turn(void);

/* Enough for writing to memory that no other op uses: every core has begun the step. */
void await_step(void);

/* Part of a stripe. */
struct extent {
    struct dram_place place;
    uint32_t bytes;
};

static inline struct extent extent_of(struct stripes stripes, uint32_t stripe, uint32_t stripe_bytes, uint32_t offset,
                                      uint32_t bytes)
{
    struct dram_place place = stripe_place(stripes, stripe, stripe_bytes, core->n_banks);
    return (struct extent){{place.bank, place.address + offset}, bytes};
}

/* For a fetcher's part: the next block of weights. */
void fetch(enum ring_id ring, struct extent extent);

/* The fetcher runs these two in the midst of other parts, once the roster is made. The first says whether the core
 * had as many tiles as any. */
bool to_experts_stream(const struct descriptor *descriptor);
void from_experts_stream(const struct descriptor *descriptor);
void fetch_expert(struct extent extent, uint32_t most_in_flight);

/* `index` counts a core's own tiles of a value, and `tile` is each one's place in the value. */
#define FOR_EACH_OWN_TILE(index, tile, value, tiles)                                              \
    for (uint32_t index = 0, (tile) = own_share(here.crew, value, tiles).first; (tile) < (tiles); \
         (index)++, (tile) += here.crew->members)
