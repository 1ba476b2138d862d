/* The products of a narrow step. Weights stream past as they are stored: the matrix unit multiplies a strip of inputs
 * by half an item's integers, tile by tile, while the vector unit scales the other half's products and adds them up. */
#pragma once

#include "tensix/kernels/ops/items.h"

enum { SUMS = 2 * ITEM_TILES * DST_STRIP }; /* in Dst: a tile for each matrix */

/* How one stripe of each matrix goes through a core. */
struct stream {
    _Alignas(uint64_t) uint8_t ring; /* aligned so that it travels in registers */
    uint8_t strips;                  /* a mask of those that are multiplied */
    bool keeps_input;                /* for the next stripe */
    uint32_t first_item;
};

static inline uint8_t all_strips(void)
{
    return (1U << job.strips) - 1;
}

/* Cores start at different items, so that they do not all gather from the same few at once. */
static inline uint32_t own_first_item(const struct matmul *matmul)
{
    return own_share(here.crew, matmul->out, matmul->out_tiles).first % items_in_stripe(matmul->in_tiles);
}

/* The order of a stream's weights. */
#define FOR_EACH_STREAMED(item, matrix, matmul, first_item) \
    FOR_EACH_ITEM (item, matmul, first_item)                \
        for (uint32_t matrix = 0; (matrix) < matrix_count(matmul); (matrix)++)

void stream_feed(const struct matmul *matmul, struct stream stream, struct value in);

/* Compute: once for a job; and then for each tile of sums, with any number of stripes added between. */
void stream_start(const struct matmul *matmul);
void stream_clear_sums(const struct matmul *matmul);
void stream_add(const struct matmul *matmul, struct stream stream);
void stream_end_sums(const struct matmul *matmul);
