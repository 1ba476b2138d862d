/* How a matrix lies on the GPU. Host and device compile this, and so it is written in what C and C++ share.
 *
 * A tile is 16 outputs. It is a row of strips of 64 inputs, and then the units of a K type, one set for four strips.
 * A strip is what a warp loads at once, in the order that a tensor core wants it: lane 4g + t has, of outputs g and
 * g + 8, inputs 4t to 4t + 3 of each of four slices of 16. Four such codes are a quad, a byte each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/numeric.h"

#ifdef __CUDACC__
#define COMMON static __device__ __forceinline__
#else
#define COMMON static inline
#endif

enum {
    LANES = 32,
    TILE_OUTPUTS = 16,
    SLICE_INPUTS = 16,
    SLICES = 4,
    STRIP_INPUTS = SLICES * SLICE_INPUTS,
    STRIPS_PER_UNIT = 4,
    UNITS_BYTES = TILE_OUTPUTS * 4, /* a unit and a minimum unit for each output */
};

/* See format/codings.h for the terms. */
struct form {
    uint32_t bits; /* of a weight, and so the words that a lane has of a strip */
    uint32_t run;  /* 0 for floats */
    bool has_table, has_factors, has_minimums, is_f16;
};

/* The matmul is compiled once for each. Codes of two and three bits take four. */
/* clang-format off */
/*           bits run table  factors minimums f16 */
#define FORMS(X)                                                                \
    X(BF16,  16,  0,  false, false,  false,   false)                            \
    X(F16,   16,  0,  false, false,  false,   true)                             \
    X(F32,   32,  0,  false, false,  false,   false)                            \
    X(Q8_0,  8,   32, false, false,  false,   false)                            \
    X(Q4_0,  4,   32, false, false,  false,   false)                            \
    X(Q5_0,  5,   32, false, false,  false,   false)                            \
    X(Q4_1,  4,   32, false, false,  true,    false)                            \
    X(Q5_1,  5,   32, false, false,  true,    false)                            \
    X(IQ4,   4,   32, true,  false,  false,   false) /* IQ4_NL, MXFP4 */        \
    X(Q2_K,  4,   16, false, true,   true,    false)                            \
    X(Q3_K,  4,   16, false, true,   false,   false)                            \
    X(Q4_K,  4,   32, false, true,   true,    false)                            \
    X(Q5_K,  5,   32, false, true,   true,    false)                            \
    X(Q6_K,  6,   16, false, true,   false,   false)                            \
    X(IQ2_S, 4,   16, true,  true,   false,   false)                            \
    X(IQ_K,  4,   32, true,  true,   false,   false) /* IQ3_XXS, IQ3_S, IQ4_XS */
/* clang-format on */

#define FORM_NAME(name, ...) FORM_##name,
enum form_name { FORMS(FORM_NAME) FORM_COUNT };
#undef FORM_NAME

struct matrix {
    const uint8_t *tiles;
    struct form form;
    enum form_name form_name;
    uint32_t outputs, n_tiles; /* of one expert, if it has several */
    uint32_t n_strips, tile_bytes;
    uint32_t bias;      /* of a code */
    uint32_t levels[4]; /* a table of 16 bytes, each 128 more than its level */
    float scale_offset, scale_gain;
    bool unit_is_bf16;
};

/* A lane's words are in fours, so that it loads 16 bytes at once. The one or two left over lie singly. */
COMMON uint32_t word_index(struct form form, uint32_t word, uint32_t lane)
{
    return word < form.bits / 4 * 4 ? word / 4 * 4 * LANES + 4 * lane + word % 4 : word * LANES + lane;
}

/* What an output has for each run of a strip, scales and then minimums: factors of a byte, or else units of two. */
COMMON uint32_t factor_bytes(struct form form)
{
    return form.has_factors ? 1 : 2;
}

COMMON uint32_t factor_words(struct form form)
{
    return form.run ? DIV_UP(STRIP_INPUTS / form.run * (1 + form.has_minimums) * factor_bytes(form), 4) : 0;
}

/* Those words follow the codes, and here as among the units, outputs g and g + 8 are neighbours. */
COMMON uint32_t output_index(uint32_t output)
{
    return output % 8 * 2 + output / 8;
}

COMMON uint32_t strip_bytes(struct form form)
{
    return 4 * (form.bits * LANES + factor_words(form) * TILE_OUTPUTS);
}
