/* Reading memory and nothing else, as a matmul does: in several streams, each fetched ahead. */
#pragma once

#include "cpu/kernels/body/multiply.h"

static uint32_t read_memory(const uint8_t *data, size_t size)
{
    enum { STREAMS = STRIP / PANEL };
    words seen = {0};
    for (size_t line = 0; line < size / STREAMS; line += LINE_BYTES) {
        UNROLLED
        for (int stream = 0; stream < STREAMS; stream++) {
            const uint8_t *at = data + stream * (size / STREAMS) + line;
            __builtin_prefetch(at + PREFETCH_BYTES);
            seen |= (words)load(at); /* memory moves in whole lines, whatever the width of a vector */
        }
    }
    return seen[0];
}
