#include "cpu/panels.h"

#include <string.h>

/* Sets `lanes` rows of `count` items side by side. Inlined, so that `size` is a constant and each copy one move. */
static inline __attribute__((always_inline)) void interleave(uint8_t *to, const uint8_t *from, size_t row_bytes,
                                                             uint32_t lanes, size_t count, size_t size)
{
    for (size_t item = 0; item < count; item++)
#pragma GCC unroll 16
        for (uint32_t lane = 0; lane < lanes; lane++)
            memcpy(to + (item * PANEL + lane) * size, from + lane * row_bytes + item * size, size);
}

static void pack_block(enum weight_type type, struct panel_block *to, const uint8_t *from, size_t row_bytes,
                       uint32_t lanes)
{
    const size_t scale_bytes = sizeof to->scales[0];
    size_t words = (weight_traits[type].block_bytes - scale_bytes) / WORD_CODES;
    uint8_t *codes = (uint8_t *)to->codes;
    interleave((uint8_t *)to->scales, from, row_bytes, lanes, 1, scale_bytes);
    interleave(codes, from + scale_bytes, row_bytes, lanes, words, WORD_CODES);
    if (type == WEIGHT_Q8_0)
        for (size_t i = 0; i < PANEL * QUANT_BLOCK; i++)
            codes[i] += Q8_0_BIAS;
}

static void pack_panel(const struct tensor *weight, uint8_t *to, const uint8_t *from, uint32_t lanes)
{
    const struct weight_traits *traits = &weight_traits[weight->type];
    size_t row_bytes = tensor_row_bytes(weight);
    if (traits->block_values > 1)
        for (size_t at = 0; at < row_bytes; at += traits->block_bytes)
            pack_block(weight->type, (struct panel_block *)(to + at * PANEL), from + at, row_bytes, lanes);
    else if (traits->block_bytes == sizeof(float))
        interleave(to, from, row_bytes, lanes, weight->columns, sizeof(float));
    else
        interleave(to, from, row_bytes, lanes, weight->columns, sizeof(uint16_t));
}

void panels_pack(const struct tensor *weight, uint8_t *packed, uint32_t strip)
{
    uint64_t first = (uint64_t)strip * STRIP, end = MIN(first + STRIP, weight->rows);
    for (uint64_t row = first; row < end; row += PANEL)
        pack_panel(weight, packed + row * tensor_row_bytes(weight), tensor_row(weight, row), MIN(end - row, PANEL));
}
