/* One block of online softmax attention. The queries are the rows of both products, so the block is read once. */
#pragma once

#include "cpu/kernels/body/multiply.h"

/* Turns a block's scores into weights relative to the new maximum, and notes how much what came before must shrink. */
static void weigh_scores(struct query *query, uint32_t live)
{
    for (uint32_t i = live; i < BLOCK_POSITIONS; i++)
        query->scores[i] = -INFINITY; /* before the maximum, since stale keys may score anything */
    floats largest = splat(query->max), sum = splat(0);
    for (int i = 0; i < BLOCK_POSITIONS; i += LANES)
        largest = larger(largest, load(query->scores + i));
    float max = largest_lane(largest);
    for (int i = 0; i < BLOCK_POSITIONS; i += LANES) {
        floats weights = exponential(load(query->scores + i) - max);
        store(query->scores + i, weights);
        sum += weights;
    }
    query->rescale = max == query->max ? 1 : expf(query->max - max);
    query->sum = query->sum * query->rescale + sum_of_lanes(sum);
    query->max = max;
}

static void attend(struct query *queries, uint32_t n_queries, struct kv_block block, uint32_t live)
{
    const size_t stride = sizeof *queries;
    multiply_f16(&(struct product){kv_block_keys(block), n_queries, queries->vector, queries->scores, stride, stride});
    for (uint32_t i = 0; i < n_queries; i++)
        weigh_scores(&queries[i], live);
    for (uint32_t column = 0; column < block.head_size; column += STRIP) {
        /* Stale values are not read at all: a weight of 0 would not tame an infinite one. */
        struct strip values = kv_block_values(block, column, live);
        multiply_f16(&(struct product){values, n_queries, queries->scores, queries->partial, stride, stride});
        for (struct query *query = queries; query < queries + n_queries; query++)
            for (int i = 0; i < STRIP; i += LANES) {
                float *output = query->output + column + i;
                store(output, multiply_add(load(output), splat(query->rescale), load(query->partial + i)));
            }
    }
}
