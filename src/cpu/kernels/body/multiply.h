/* Rows times a strip: the tiles that cover it, and what each of them fetches. */
#pragma once

#include "cpu/kernels/body/sum_blocks.h"
#include "cpu/kernels/body/sum_floats.h"

enum {
    NEAR_BYTES = 8192,  /* how far a lone tile fetches ahead of itself */
    WIDENING_ROWS = 24, /* from which it pays; so many make only the two tallest tiles */
    WIDENED_DEPTH = 2 * K_BLOCK,
};

INLINE int tallest_tile(enum weight_type type)
{
    return has_blocks(type) ? QUANT_ROWS : FLOAT_ROWS;
}

/* One row has registers to spare, and needs several sums in flight to hide their latency. */
INLINE int tile_vectors(enum weight_type type, int rows)
{
    const int width = has_blocks(type) ? PANEL : STRIP;
    return rows == 1 ? MIN(width / LANES, MOST_VECTORS) : has_blocks(type) ? QUANT_VECTORS : FLOAT_VECTORS;
}

INLINE void multiply_tile(const struct product *product, struct tile tile, struct fetch *shared)
{
    struct fetch fetch = *shared;
    tile_sums sums;
    FOR_EACH_ROW (r, tile)
        FOR_EACH_VECTOR (v, tile)
            sums[r][v] = product->adds ? load(tile_outputs(product, tile, r) + v * LANES) : splat(0);
    if (tile.is_widened)
        sum_widened(product, tile, &fetch, sums);
    else if (has_blocks(tile.type))
        sum_blocks(product, tile, &fetch, sums);
    else
        sum_floats(product, tile, &fetch, sums);
    FOR_EACH_ROW (r, tile)
        FOR_EACH_VECTOR (v, tile)
            store(tile_outputs(product, tile, r) + v * LANES, sums[r][v]);
    shared->next = fetch.next;
}

/* Gives each height its own code. */
INLINE void multiply_at_height(const struct product *product, struct tile tile, int height, struct fetch *fetch)
{
    const int tallest = tallest_tile(tile.type), lowest = tile.is_widened ? tallest - 1 : 1;
    UNROLLED
    for (int rows = lowest; rows <= tallest; rows++) {
        tile.rows = rows;
        tile.vectors = tile_vectors(tile.type, rows);
        if (rows == height)
            multiply_tile(product, tile, fetch);
    }
}

INLINE uint32_t panel_width(enum weight_type type)
{
    return has_blocks(type) ? PANEL : STRIP;
}

INLINE size_t panel_bytes(enum weight_type type, size_t depth)
{
    return has_blocks(type) ? depth / codings[type].values * PANEL * panel_block_bytes(type)
                            : depth * STRIP * float_bytes(type);
}

/* The tiles are as alike in height as can be, since a low one is slow. Between them they fetch a panel's bytes from
 * `ahead`; if that is NULL, the next panel, or just beyond itself for a lone tile. */
INLINE void multiply_panel(const struct product *product, struct tile tile, const uint8_t *panel, const uint8_t *ahead)
{
    _Static_assert(QUANT_ROWS > 2 && FLOAT_ROWS > 2, "no tile of one row stands among others, which are narrower");
    const uint32_t rows = product->n_rows, heights = DIV_UP(rows, tallest_tile(tile.type));
    const uint32_t first = tile.first_output, width = panel_width(tile.type),
                   tile_width = LANES * tile_vectors(tile.type, (int)rows);
    const uint32_t tiles = heights * (width / tile_width);
    size_t bytes_left = has_blocks(tile.type) ? block_turn_bytes(tile.type) : FLOAT_TURN_BYTES;
    const size_t share = ROUND_UP(DIV_UP(bytes_left, tiles), CACHE_LINE);
    struct fetch fetch = {.next = ahead ? ahead
                                        : panel + (tiles > 1 ? panel_bytes(tile.type, product->depth) : NEAR_BYTES)};
    for (uint32_t left = heights; left > 0; left--) {
        uint32_t height = DIV_UP(rows - tile.first_row, left);
        for (tile.first_output = first; tile.first_output < first + width; tile.first_output += tile_width) {
            fetch.bytes = MIN(share, bytes_left);
            bytes_left -= fetch.bytes;
            multiply_at_height(product, tile, (int)height, &fetch);
        }
        tile.first_row += height;
    }
}

INLINE void multiply_widened(const struct product *product, struct tile tile, const uint8_t *panel)
{
    struct widened widened[WIDENED_DEPTH / QUANT_BLOCK];
    struct product part = *product;
    part.strip = widened;
    tile.is_widened = true;
    for (uint32_t done = 0; done < product->depth; done += part.depth, part.adds = true) {
        part.depth = MIN(product->depth - done, WIDENED_DEPTH);
        part.inputs = (const struct input_block *)product->inputs + done / QUANT_BLOCK;
        for (uint32_t i = 0; i < part.depth; i += codings[tile.type].values)
            widen_block(tile.type, panel + panel_bytes(tile.type, done + i), widened + i / QUANT_BLOCK);
        multiply_panel(&part, tile, panel + panel_bytes(tile.type, done), NULL);
    }
}

INLINE void multiply_as(const struct product *product, enum weight_type type, enum input_form form)
{
    for (struct tile tile = {.type = type, .form = form}; tile.first_output < STRIP;
         tile.first_output += panel_width(type)) {
        const uint8_t *panel =
            (const uint8_t *)product->strip + tile.first_output / PANEL * panel_bytes(type, product->depth);
        if (has_blocks(type) && gains_by_widening(type) && product->n_rows >= WIDENING_ROWS)
            multiply_widened(product, tile, panel);
        else
            multiply_panel(product, tile, panel, has_blocks(type) ? NULL : product->ahead);
    }
}

#define MULTIPLY_AS(name, type, form)               \
    static void name(const struct product *product) \
    {                                               \
        multiply_as(product, type, form);           \
    }
#define MULTIPLY_BLOCKS(name, ...) MULTIPLY_AS(multiply_##name, WEIGHT_##name, INPUT_BLOCKS)
MULTIPLY_AS(multiply_f32, WEIGHT_F32, INPUT_FLOATS)
MULTIPLY_AS(multiply_f16, WEIGHT_F16, INPUT_FLOATS)
MULTIPLY_AS(multiply_bf16, WEIGHT_BF16, INPUT_FLOATS)
QUANTISED_TYPES(MULTIPLY_BLOCKS)

#define MULTIPLY_ROW(name, ...) [WEIGHT_##name] = multiply_##name,

static void multiply(const struct product *product)
{
    static void (*const by_type[WEIGHT_TYPE_COUNT])(const struct product *) = {[WEIGHT_F32] = multiply_f32,
                                                                               [WEIGHT_F16] = multiply_f16,
                                                                               [WEIGHT_BF16] = multiply_bf16,
                                                                               QUANTISED_TYPES(MULTIPLY_ROW)};
    by_type[product->type](product);
}
