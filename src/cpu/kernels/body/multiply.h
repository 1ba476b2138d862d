/* Rows times a strip: the tiles that cover it, and what each of them fetches. */
#pragma once

#include <assert.h>

#include "cpu/kernels/body/sum_blocks.h"
#include "cpu/kernels/body/sum_floats.h"

enum {
    NEAR_BYTES = 8192,  /* how far a lone tile fetches ahead of itself */
    WIDENING_ROWS = 24, /* from which it pays; so many make only the two tallest tiles */
    WIDENED_DEPTH = 2 * K_BLOCK,
    FEW_ROWS = 12,
    PART_BYTES = 18 << 10, /* a part and the next fit the nearest cache */
};

INLINE int tallest_tile(enum weight_type type)
{
    return has_blocks(type) ? QUANT_ROWS : FLOAT_ROWS;
}

/* One row has registers to spare, and needs several sums in flight to hide their latency. */
INLINE int tile_vectors(enum weight_type type, int rows)
{
    const int width = (int)panel_width(type);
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

INLINE size_t panel_bytes(enum weight_type type, size_t depth)
{
    return has_blocks(type) ? depth / codings[type].values * PANEL * panel_block_bytes(type)
                            : depth * STRIP * float_bytes(type);
}

INLINE const uint8_t *panel_at(const struct product *product, enum weight_type type, uint32_t first_output)
{
    return (const uint8_t *)product->strip + first_output / PANEL * panel_bytes(type, product->depth);
}

/* The tiles are as alike in height as can be, since a low one is slow. Between them they fetch as many bytes as they
 * read: from `ahead`, or for a lone tile from `near`. */
INLINE void multiply_part(const struct product *product, struct tile tile, const uint8_t *ahead, const uint8_t *near)
{
    _Static_assert(QUANT_ROWS > 2 && FLOAT_ROWS > 2, "no tile of one row stands among others, which are narrower");
    const uint32_t rows = product->n_rows, heights = DIV_UP(rows, tallest_tile(tile.type));
    const uint32_t first = tile.first_output, width = panel_width(tile.type),
                   tile_width = LANES * tile_vectors(tile.type, (int)rows);
    const uint32_t tiles = heights * (width / tile_width);
    assert(tiles > 0);
    const uint32_t low = rows / heights, n_tall = rows % heights;
    size_t bytes_left = has_blocks(tile.type) ? block_turn_bytes(tile.type) : FLOAT_TURN_BYTES;
    const size_t share = ROUND_UP(DIV_UP(bytes_left, tiles), CACHE_LINE);
    struct fetch fetch = {.next = tiles > 1 ? ahead : near};
    for (uint32_t i = 0; i < heights; i++) {
        const uint32_t height = low + (i < n_tall);
        for (tile.first_output = first; tile.first_output < first + width; tile.first_output += tile_width) {
            fetch.bytes = MIN(share, bytes_left);
            bytes_left -= fetch.bytes;
            multiply_at_height(product, tile, (int)height, &fetch);
        }
        tile.first_row += height;
    }
}

/* A few tiles are bound by memory, and must find their weights in the nearest cache or they hold up the fetching. */
INLINE uint32_t part_depth(const struct product *product, struct tile tile)
{
    const uint32_t unit = has_blocks(tile.type) ? codings[tile.type].values : STRIP;
    if (tile.is_widened)
        return WIDENED_DEPTH;
    if (product->n_rows <= (uint32_t)tallest_tile(tile.type) || product->n_rows > FEW_ROWS)
        return product->depth;
    return PART_BYTES / panel_bytes(tile.type, unit) * unit;
}

/* Each part of the depth goes on from the sums of the one before, so the bits do not depend on the parts. */
INLINE void multiply_panel(const struct product *product, struct tile tile, const uint8_t *panel)
{
    struct widened widened[WIDENED_DEPTH / QUANT_BLOCK];
    struct product part = *product;
    const uint32_t most = part_depth(product, tile);
    const uint8_t *ahead = product->ahead ? product->ahead : panel + panel_bytes(tile.type, most);
    const uint8_t *near = product->ahead ? product->ahead : panel + NEAR_BYTES;
    for (uint32_t done = 0; done < product->depth; done += part.depth, part.adds = true) {
        const size_t offset = panel_bytes(tile.type, done);
        part.depth = MIN(product->depth - done, most);
        part.inputs = (const uint8_t *)product->inputs + input_bytes(tile.form, done);
        part.strip = tile.is_widened ? (const void *)widened : panel + offset;
        for (uint32_t i = 0; tile.is_widened && i < part.depth; i += codings[tile.type].values)
            widen_block(tile.type, panel + panel_bytes(tile.type, done + i), widened + i / QUANT_BLOCK);
        multiply_part(&part, tile, ahead + offset, near + offset);
    }
}

INLINE void multiply_as(const struct product *product, enum weight_type type, enum input_form form)
{
    for (uint32_t first = 0; first < STRIP; first += panel_width(type)) {
        const uint8_t *panel = panel_at(product, type, first);
        if (has_blocks(type) && gains_by_widening(type) && product->n_rows >= WIDENING_ROWS)
            multiply_panel(product, (struct tile){type, form, .is_widened = true, .first_output = first}, panel);
        else
            multiply_panel(product, (struct tile){type, form, .first_output = first}, panel);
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
