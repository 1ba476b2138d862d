/* The two things that bound a matmul, each alone: reading one stream of memory, and products of bytes. */
#pragma once

#include "cpu/kernels/body/vector.h"

static uint32_t read_memory(const uint8_t *data, size_t size)
{
    words seen = {0};
    for (size_t line = 0; line < size; line += CACHE_LINE)
        seen |= (words)load(data + line); /* memory moves in whole lines, whatever the width of a vector */
    return seen[0];
}

static uint32_t spin(size_t products)
{
    enum { SUMS = 12 }; /* enough in flight to hide their latency */
    static const int8_t codes[QUANT_BLOCK] = {1, -2, 3, -4};
    volatile words weights = {0}; /* so that no product is hoisted */
    ints sums[SUMS], total = {0};
    UNROLLED
    for (int i = 0; i < SUMS; i++)
        sums[i] = total + i;
    for (size_t done = 0; done < products; done += SUMS * LANES * WORD_CODES) {
        UNROLLED
        for (int i = 0; i < SUMS; i++)
            sums[i] = dot(LEVELS_TINY, sums[i], weights, codes, 0);
    }
    UNROLLED
    for (int i = 0; i < SUMS; i++)
        total += sums[i];
    return total[0];
}
