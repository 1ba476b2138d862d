/* A tile of rows by vectors of outputs, whose sums stay in registers from the first depth to the last. Each output is
 * summed in order of depth, in its own lane, so its bits do not depend on the tile's shape. */
#pragma once

#include "cpu/kernels/body/vector.h"

enum { MOST_ROWS = 6, MOST_VECTORS = 8 };

/* All but the position are constants wherever a tile is inlined. */
struct tile {
    enum weight_type type;
    enum input_form form;
    bool is_widened; /* a tile's `strip` is part of one panel, or with this its widened sub-blocks */
    int rows, vectors;
    uint32_t first_row, first_output;
};

typedef floats tile_sums[MOST_ROWS][MOST_VECTORS];

INLINE uint32_t panel_width(enum weight_type type)
{
    return has_blocks(type) ? PANEL : STRIP;
}

/* Tiles take turns to fetch what comes after their weights, so that memory is as busy in the last as in the first. */
struct fetch {
    const uint8_t *next;
    size_t bytes; /* at each turn of this tile's loop, in whole lines */
};

INLINE void fetch_constant(struct fetch *fetch, size_t bytes)
{
    UNROLLED
    for (size_t line = 0; line < bytes; line += CACHE_LINE)
        __builtin_prefetch(fetch->next + line);
    fetch->next += bytes;
}

/* A tile that has `all` the bytes of a turn to itself needs no loop. Where that is known beforehand it needs no branch
 * either, which on Zen 5 would cost Q6_K a tenth of the bandwidth. */
INLINE void fetch_on(struct tile tile, struct fetch *fetch, size_t all)
{
    const bool is_lone = tile.rows == 1 && tile.vectors * LANES == (int)panel_width(tile.type);
    if (is_lone || fetch->bytes == all) {
        fetch_constant(fetch, all);
        return;
    }
    for (size_t line = 0; line < fetch->bytes; line += CACHE_LINE)
        __builtin_prefetch(fetch->next + line);
    fetch->next += fetch->bytes;
}

INLINE const void *tile_inputs(const struct product *product, struct tile tile, int row)
{
    return (const uint8_t *)product->inputs + (tile.first_row + row) * product->input_stride;
}

INLINE float *tile_outputs(const struct product *product, struct tile tile, int row)
{
    return (float *)((uint8_t *)product->out + (tile.first_row + row) * product->out_stride) + tile.first_output;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare */
#define FOR_EACH_ROW(row, tile) UNROLLED for (int row = 0; (row) < (tile).rows; (row)++)
#define FOR_EACH_VECTOR(vector, tile) UNROLLED for (int vector = 0; (vector) < (tile).vectors; (vector)++)
/* NOLINTEND(bugprone-macro-parentheses) */
