#include "cpu/panels.h"

#include <string.h>

/* The stored rows of one panel, which need not follow each other. */
struct rows {
    const uint8_t *starts[PANEL];
    uint32_t count;
};

/* Sets `count` items of each row side by side. Inlined, so that `size` is a constant and each copy one move. */
static inline __attribute__((always_inline)) void interleave(uint8_t *to, const struct rows *rows, size_t at,
                                                             size_t count, size_t size)
{
    for (size_t item = 0, lanes = rows->count; item < count; item++)
#pragma GCC unroll 16
        for (size_t lane = 0; lane < lanes; lane++)
            memcpy(to + at * PANEL + (item * PANEL + lane) * size, rows->starts[lane] + at + item * size, size);
}

/* Bit i moves to bit i / 4 of byte i % 4, where one shift finds it for all four codes of a word. */
static uint32_t spread_high_bits(uint32_t bits)
{
    uint32_t spread = 0;
#pragma GCC unroll 32
    for (int i = 0; i < QUANT_BLOCK; i++)
        spread |= (bits >> i & 1) << (i % WORD_CODES * 8 + i / WORD_CODES);
    return spread;
}

static void pack_block(enum weight_type type, uint8_t *to, const struct rows *rows, size_t at)
{
    /* Q4_K starts with two fp16 numbers, Q6_K ends with one, and the others start with one. */
    size_t halves = type == WEIGHT_Q4_K ? 2 : 1, half_bytes = halves * sizeof(uint16_t);
    size_t word_bytes = weight_traits[type].block_bytes - half_bytes;
    size_t halves_at = type == WEIGHT_Q6_K ? word_bytes : 0, words_at = type == WEIGHT_Q6_K ? 0 : half_bytes;
    uint8_t *words = to + (at + words_at) * PANEL;
    interleave(to, rows, at + halves_at, halves, sizeof(uint16_t));
    interleave(to, rows, at + words_at, word_bytes / WORD_CODES, WORD_CODES);
    if (type == WEIGHT_Q8_0)
        for (size_t i = 0; i < PANEL * QUANT_BLOCK; i++)
            words[i] += Q8_0_BIAS;
    if (type == WEIGHT_Q5_0) {
        uint32_t high_bits[PANEL];
        memcpy(high_bits, words, sizeof high_bits);
        for (size_t lane = 0; lane < PANEL; lane++)
            high_bits[lane] = spread_high_bits(high_bits[lane]);
        memcpy(words, high_bits, sizeof high_bits);
    }
}

static void pack_panel(const struct tensor *weight, uint8_t *to, const struct rows *rows)
{
    const struct weight_traits *traits = &weight_traits[weight->type];
    size_t row_bytes = tensor_row_bytes(weight);
    if (traits->block_values > 1)
        for (size_t at = 0; at < row_bytes; at += traits->block_bytes)
            pack_block(weight->type, to, rows, at);
    else if (traits->block_bytes == sizeof(float))
        interleave(to, rows, 0, weight->columns, sizeof(float));
    else
        interleave(to, rows, 0, weight->columns, sizeof(uint16_t));
}

void panels_pack(const struct tensor *weight, uint8_t *packed, uint32_t strip)
{
    uint64_t first = (uint64_t)strip * STRIP, end = MIN(first + STRIP, weight->rows);
    for (uint64_t row = first; row < end; row += PANEL) {
        struct rows rows = {.count = MIN(end - row, PANEL)};
        for (uint32_t lane = 0; lane < rows.count; lane++)
            rows.starts[lane] = tensor_row(weight, row + lane);
        pack_panel(weight, packed + row * tensor_row_bytes(weight), &rows);
    }
}
