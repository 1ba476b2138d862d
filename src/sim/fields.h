/* A field of an instruction or of a register is named by its mask. */
#pragma once

#include <stdint.h>

#define BITS(low, count) (((1U << (count)) - 1) << (low))

static inline uint32_t field(uint32_t word, uint32_t mask)
{
    return (word & mask) >> __builtin_ctz(mask);
}
