/* The codes and scales of each quantised type, read from a panel: the vector twins of format/tensor.h's accessors. */
#pragma once

#include "cpu/kernels/body/vector.h"

/* What a kernel must know of a type while it is compiled. */
struct coding {
    int block_bytes, sub_blocks; /* 0 for floats */
    int run;                     /* the codes that share a scale */
    int bias;                    /* left in each code by the dot product */
};

INLINE struct coding coding_of(enum weight_type type)
{
    switch (type) {
    case WEIGHT_Q8_0:
        return (struct coding){sizeof(struct block_q8_0), 1, QUANT_BLOCK, DOT_BYTES_BIAS};
    case WEIGHT_Q4_0:
        return (struct coding){sizeof(struct block_q4_0), 1, QUANT_BLOCK, 8};
    case WEIGHT_Q5_0:
        return (struct coding){sizeof(struct block_q5_0), 1, QUANT_BLOCK, 16};
    case WEIGHT_Q4_K:
        return (struct coding){sizeof(struct block_q4_k), SUB_BLOCKS, QUANT_BLOCK, 0};
    case WEIGHT_Q6_K:
        return (struct coding){sizeof(struct block_q6_k), SUB_BLOCKS, Q6_K_RUN, 32};
    default:
        return (struct coding){0};
    }
}

enum { SUB_BLOCK_WORDS = QUANT_BLOCK / WORD_CODES, EACH_BYTE = 0x01010101 };

/* One block of each of LANES outputs. */
struct lanes {
    const uint8_t *panel_block;
    int first;
};

INLINE words load_word(struct lanes lanes, size_t offset, size_t word)
{
    return (words)load(lanes.panel_block + (offset + word * WORD_CODES) * PANEL + lanes.first * WORD_CODES);
}

INLINE floats load_half(struct lanes lanes, size_t offset)
{
    return load_f16(lanes.panel_block + offset * PANEL + lanes.first * sizeof(uint16_t));
}

#define WORD(type, field, word) load_word(lanes, offsetof(struct block_##type, field), word)
#define HALF(type, field) load_half(lanes, offsetof(struct block_##type, field))

/* Moves `count` bits of each byte from one place to another, and clears the rest. */
INLINE words move_bits(words bytes, unsigned count, unsigned from, unsigned to)
{
    return (bytes >> from & ((1U << count) - 1) * EACH_BYTE) << to;
}

INLINE words nibbles(words bytes, unsigned half)
{
    return move_bits(bytes, 4, 4 * half, 0);
}

/* Codes [4 * word, 4 * word + 4) of sub-block b, unsigned. */
INLINE words unpack_codes(enum weight_type type, struct lanes lanes, size_t b, size_t word)
{
    switch (type) {
    case WEIGHT_Q4_0:
        return nibbles(WORD(q4_0, codes, word % 4), word / 4);
    case WEIGHT_Q5_0:
        return nibbles(WORD(q5_0, codes, word % 4), word / 4) | move_bits(WORD(q5_0, high_bits, 0), 1, word, 4);
    case WEIGHT_Q4_K:
        return nibbles(WORD(q4_k, codes, b / 2 * SUB_BLOCK_WORDS + word), b % 2);
    case WEIGHT_Q6_K:
        return nibbles(WORD(q6_k, low_bits, (b / 4 * 2 + b % 2) * SUB_BLOCK_WORDS + word), b % 4 / 2) |
               move_bits(WORD(q6_k, high_bits, b / 4 * SUB_BLOCK_WORDS + word), 2, b % 4 * 2, 4);
    default:
        return WORD(q8_0, codes, word);
    }
}

INLINE floats signed_byte(words bytes, unsigned index)
{
    return __builtin_convertvector((ints)(bytes << (24 - 8 * index)) >> 24, floats);
}

/* Q4_K's scale or minimum for sub-block b. */
INLINE floats six_bits(words bytes, words last_nibbles, unsigned b)
{
    if (b < 4)
        return signed_byte(move_bits(bytes, 6, 0, 0), b);
    return signed_byte(move_bits(bytes, 2, 6, 4) | last_nibbles, b - 4);
}

/* For each sub-block of a K type: what each run of its codes is multiplied by, and what Q4_K then takes off. */
struct factors {
    _Alignas(LINE_BYTES) floats scales[SUB_BLOCKS][QUANT_BLOCK / Q6_K_RUN], minimums[SUB_BLOCKS];
};

INLINE void unpack_factors(enum weight_type type, struct lanes lanes, struct factors *factors)
{
    if (type == WEIGHT_Q4_K) {
        floats scale = HALF(q4_k, scale), minimum_scale = HALF(q4_k, minimum_scale);
        words scales = WORD(q4_k, scales, 0), minimums = WORD(q4_k, minimums, 0), last = WORD(q4_k, last_nibbles, 0);
        UNROLLED
        for (unsigned b = 0; b < SUB_BLOCKS; b++) {
            factors->scales[b][0] = scale * six_bits(scales, nibbles(last, 0), b);
            factors->minimums[b] = minimum_scale * six_bits(minimums, nibbles(last, 1), b);
        }
    } else if (type == WEIGHT_Q6_K) {
        floats scale = HALF(q6_k, scale);
        UNROLLED
        for (unsigned run = 0; run < K_BLOCK / Q6_K_RUN; run++)
            factors->scales[run / 2][run % 2] = scale * signed_byte(WORD(q6_k, scales, run / 4), run % 4);
    }
}

#undef WORD
#undef HALF
