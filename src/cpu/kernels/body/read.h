/* Reading memory and nothing else, in one stream as a matmul does. */
#pragma once

#include "cpu/kernels/body/vector.h"

static uint32_t read_memory(const uint8_t *data, size_t size)
{
    words seen = {0};
    for (size_t line = 0; line < size; line += CACHE_LINE)
        seen |= (words)load(data + line); /* memory moves in whole lines, whatever the width of a vector */
    return seen[0];
}
