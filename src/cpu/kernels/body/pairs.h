/* Many rows times a strip of 4-bit weights, by Winograd's inner product (1968). It is for a processor that can add
 * while its multipliers are busy, and has registers for a whole sub-block of a panel.
 *
 *     x v + y w = (x + w) (y + v) - x y - v w
 *
 * A block's first 16 inputs x and levels v are paired with its last 16, y and w. One product then does the work of two,
 * since x y is the same for every output and v w for every row. The first factor is unsigned, and so has Q8_0_BIAS
 * added: to w, and to the x of x y. All of this is in integers, so the result has the bits that a tile would give. */
#pragma once

#include "cpu/kernels/body/multiply.h"

enum {
    PAIRED_WORDS = SUB_BLOCK_WORDS / 2,
    PAIRING_ROWS = 8,   /* from which it pays */
    ROWS_AT_ONCE = 4,   /* enough sums in flight to hide their latency */
    ROWS_IN_PASS = 128, /* their sums, and a block of their inputs, fit the nearest cache */
};

/* Adds to each lane the dot product of its four unsigned and four signed bytes. */
INLINE ints dot_bytes(ints sum, words unsigned_bytes, words signed_bytes);

typedef floats panel_sums[PANEL_VECTORS];

/* One sub-block of LANES outputs. It stays in registers while the rows go by. */
struct paired {
    words v[PAIRED_WORDS], w[PAIRED_WORDS];
    ints start; /* ROUNDING_SHIFT's bits less v w, so that taking x y off a sum also makes it a float */
    floats step, offset;
};

INLINE struct paired pair_levels(enum weight_type type, struct lanes lanes, const struct factors *factors, size_t b)
{
    struct paired paired = {.step = factors->steps[b], .offset = factors->offsets[codings[type].has_minimums ? b : 0]};
    ints products = {0};
    UNROLLED
    for (int word = 0; word < PAIRED_WORDS; word++) {
        paired.v[word] = unpack_levels(type, lanes, b, word);
        paired.w[word] = unpack_levels(type, lanes, b, PAIRED_WORDS + word) | Q8_0_BIAS * plane_mask(1);
        products = dot_bytes(products, paired.w[word], paired.v[word]);
    }
    paired.start = (ints)splat(ROUNDING_SHIFT) - products;
    return paired;
}

INLINE words add_bytes(ints a, words b)
{
    typedef uint8_t octets VECTOR_OF(uint32_t);
    return (words)((octets)a + (octets)b);
}

INLINE void sum_pairs(struct tile tile, const struct paired *weights, const uint8_t *blocks, size_t stride,
                      panel_sums *sums)
{
    const struct input_block *inputs[ROWS_AT_ONCE];
    ints dots[ROWS_AT_ONCE][PANEL_VECTORS];
    FOR_EACH_ROW (r, tile) {
        inputs[r] = (const struct input_block *)(blocks + r * stride);
        FOR_EACH_VECTOR (i, tile)
            dots[r][i] = weights[i].start;
    }
    UNROLLED
    for (int word = 0; word < PAIRED_WORDS; word++)
        FOR_EACH_ROW (r, tile) {
            ints x = splat_word(inputs[r]->codes, word), y = splat_word(inputs[r]->codes, PAIRED_WORDS + word);
            FOR_EACH_VECTOR (i, tile)
                dots[r][i] = dot_bytes(dots[r][i], add_bytes(x, weights[i].w[word]), add_bytes(y, weights[i].v[word]));
        }
    FOR_EACH_ROW (r, tile) {
        const struct input_block input = *inputs[r]; /* or each store would have it read again */
        FOR_EACH_VECTOR (i, tile) {
            floats exact = (floats)dots[r][i] - input.pair_excess[codings[tile.type].bias == PAIRED_BIAS];
            sums[r][i] = add_run(tile.type, sums[r][i], exact, weights[i].step, weights[i].offset, &input, 0);
        }
    }
}

INLINE void pass_rows(enum weight_type type, const uint8_t *panel, const struct product *product, panel_sums *sums)
{
    const struct tile tall = {type, .rows = ROWS_AT_ONCE, .vectors = PANEL_VECTORS},
                      low = {type, .rows = 1, .vectors = PANEL_VECTORS};
    const size_t rows = product->n_rows, stride = product->input_stride;
    const uint8_t *blocks = product->inputs, *end = panel + panel_bytes(type, product->depth);
    struct fetch fetch = {.next = panel + NEAR_BYTES};
    for (; panel < end; panel += PANEL * panel_block_bytes(type)) {
        struct factors factors[PANEL_VECTORS];
        FOR_EACH_VECTOR (i, tall)
            unpack_factors(type, (struct lanes){panel, i * LANES}, &factors[i]);
        for (size_t b = 0; b < sub_blocks_of(type); b++, blocks += sizeof(struct input_block)) {
            struct paired weights[PANEL_VECTORS];
            fetch_constant(&fetch, block_turn_bytes(type));
            FOR_EACH_VECTOR (i, tall)
                weights[i] = pair_levels(type, (struct lanes){panel, i * LANES}, &factors[i], b);
            size_t row = 0;
            for (; row + ROWS_AT_ONCE <= rows; row += ROWS_AT_ONCE)
                sum_pairs(tall, weights, blocks + row * stride, stride, sums + row);
            for (; row < rows; row++)
                sum_pairs(low, weights, blocks + row * stride, stride, sums + row);
        }
    }
}

INLINE void multiply_pairs_as(const struct product *product, enum weight_type type)
{
    _Alignas(CACHE_LINE) panel_sums sums[ROWS_IN_PASS];
    struct product pass = *product;
    for (struct tile at = {.type = type}; at.first_row < product->n_rows; at.first_row += ROWS_IN_PASS) {
        pass.n_rows = MIN(product->n_rows - at.first_row, ROWS_IN_PASS);
        pass.inputs = tile_inputs(product, at, 0);
        for (at.first_output = 0; at.first_output < STRIP; at.first_output += PANEL) {
            memset(sums, 0, pass.n_rows * sizeof *sums);
            pass_rows(type, panel_at(product, type, at.first_output), &pass, sums);
            for (int row = 0; row < (int)pass.n_rows; row++)
                memcpy(tile_outputs(product, at, row), sums[row], sizeof *sums);
        }
    }
}

#define MULTIPLY_PAIRS(name, ...)                                  \
    if (can_pair(WEIGHT_##name) && product->type == WEIGHT_##name) \
        multiply_pairs_as(product, WEIGHT_##name);

static void multiply_pairs(const struct product *product)
{
    QUANTISED_TYPES(MULTIPLY_PAIRS)
}
