/* One block of online softmax attention. The queries are the rows of both products, so the block is read once. */
#pragma once

#include "cpu/kernels/body/multiply.h"

/* Finite, since a row's weights of 0 for the rows after it would not tame an infinite value. */
INLINE halves to_finite_f16(floats x)
{
    const float largest = 65504;
    return to_f16(-larger(splat(-largest), -larger(splat(-largest), x)));
}

static void store_position(struct kv_block block, uint32_t slot, const float *key, const float *value)
{
    for (size_t first = 0; first < block.head_size; first += LANES) {
        size_t count = MIN(block.head_size - first, LANES);
        halves keys = to_finite_f16(load_up_to(key + first, count));
        for (size_t i = 0; i < count; i++)
            block.keys[(first + i) * BLOCK_POSITIONS + slot] = keys[i];
        uint16_t *values = block.values + (first / STRIP * BLOCK_POSITIONS + slot) * STRIP + first % STRIP;
        *(halves *)values = to_finite_f16(load_up_to(value + first, count));
    }
}

/* Shrinks what came before to a greater maximum. */
static void raise_max(struct attended *attended, uint32_t head_size, float max)
{
    float factor = expf(attended->max - max);
    for (size_t i = 0; i < head_size; i += LANES)
        store(attended->output + i, load(attended->output + i) * factor);
    attended->sum *= factor;
    attended->max = max;
}

/* Turns a block's scores into weights relative to the maximum so far. That may lag, since fp32 has room for weights
 * above 1, and a branch at each new maximum could not be predicted. */
INLINE void weigh_scores(struct query *query, uint32_t head_size, uint32_t live)
{
    const float lag = 4;
    for (uint32_t i = live; i < BLOCK_POSITIONS; i++)
        query->scores[i] = -INFINITY; /* before the maximum, since stale keys may score anything */
    floats largest = load(query->scores), sum = splat(0);
    UNROLLED
    for (int i = LANES; i < BLOCK_POSITIONS; i += LANES)
        largest = larger(largest, load(query->scores + i));
    float max = largest_lane(largest);
    if (max > query->so_far.max + lag)
        raise_max(&query->so_far, head_size, max);
    UNROLLED
    for (int i = 0; i < BLOCK_POSITIONS; i += LANES) {
        floats weights = exponential(load(query->scores + i) - query->so_far.max);
        store(query->scores + i, weights);
        sum += weights;
    }
    query->so_far.sum += sum_of_lanes(sum);
}

static void attend(const struct visit *visit)
{
    struct query *queries = visit->queries;
    const uint32_t size = visit->block.head_size;
    struct product product = {WEIGHT_F16,
                              INPUT_FLOATS,
                              size,
                              visit->n_queries,
                              visit->block.keys,
                              queries->vector,
                              queries->scores,
                              sizeof *queries,
                              sizeof *queries,
                              .ahead = visit->next.keys};
    multiply_f16(&product);
    for (uint32_t i = 0; i < visit->n_queries; i++) {
        product.depth = MIN(queries[i].length - visit->first_position, BLOCK_POSITIONS); /* the last is the longest */
        weigh_scores(&queries[i], size, product.depth);
    }
    product.inputs = queries->scores;
    product.adds = true;
    for (uint32_t column = 0; column < size; column += STRIP) {
        product.strip = visit->block.values + column * BLOCK_POSITIONS;
        product.ahead = visit->next.values + column * BLOCK_POSITIONS;
        product.out = queries->so_far.output + column;
        multiply_f16(&product);
    }
}
