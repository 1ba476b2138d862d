/* The order in which a column goes through a blocked matmul's weights: see protocol/matmul.h. */
#pragma once

#include "tensix/kernels/ops/items.h"

struct pass {
    uint32_t first_tile, tiles; /* among the core's own */
    uint32_t stripes;           /* for each tile, one of each matrix */
};

/* A SwiGLU takes a tenth as long as its products, so it is worth doing in one half of Dst while the next are made in
 * the other. Passes are then twice as many, which the NoCs bear only if the input stays in L1. */
static inline bool passes_overlap(const struct matmul *matmul)
{
    uint32_t tile_bytes = bytes_in_form(FORM_ROUNDED, here.crew->tile_bytes);
    return matmul->ending == ENDING_SWIGLU &&
           ring_holds(here.mode->rings[RING_BULK], matmul->in_tiles * tile_bytes, ITEM_TILES * tile_bytes);
}

/* Steps from a zeroed pass. They are alike in size, as a thin one would wait for its inputs. */
static inline bool pass_next(struct pass *pass, const struct matmul *matmul)
{
    uint32_t matrices = matrix_count(matmul);
    pass->first_tile += pass->tiles;
    uint32_t left = own_share(here.crew, matmul->out, matmul->out_tiles).count - pass->first_tile;
    if (left == 0)
        return false;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): some are left
    pass->tiles = passes_overlap(matmul) ? 1 : DIV_UP(left, DIV_UP(left * matrices, PASS_STRIPES));
    pass->stripes = pass->tiles * matrices;
    return true;
}

#define FOR_EACH_PASS(pass, matmul) for (struct pass pass = {0}; pass_next(&(pass), matmul);)

/* Of the value. */
static inline uint32_t pass_tile(const struct pass *pass, const struct matmul *matmul, uint32_t index)
{
    return own_share(here.crew, matmul->out, matmul->out_tiles).first + (pass->first_tile + index) * here.crew->members;
}

/* Columns start at different items, so that they do not all gather the same inputs at once. */
static inline uint32_t first_item_in_pass(const struct matmul *matmul)
{
    return here.crew->member * items_in_stripe(matmul->in_tiles) / here.crew->members;
}

/* Whose the column's nth item is. The top expander may multicast ahead of the barrier, so it has the first ringful. */
static inline uint32_t expander_of(uint32_t number)
{
    return number < EXPANDED_RING_ITEMS ? NOC_MEMORY : ~number % EXPANDERS;
}
