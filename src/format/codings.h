/* GGUF's quantised types, a row each. All come down to one form, for each run of 16 or 32 values in a block:
 *
 *     value = unit * the run's scale * the level of its code - minimum unit * the run's minimum
 *
 * The table is in a header so that code which is inlined for one type sees that type's row as constants. */
#pragma once

#include <stdbool.h>

#include "format/tensor.h"

/* Some bits of each number in an array. From byte `at`, `span` bytes hold that many numbers in their lowest `width`
 * bits, the next as many above those, and so on until they are full. Whole bytes are in two's complement, and are read
 * as 128 more than they are. */
struct field {
    uint8_t at, width, span;
    uint8_t place; /* of these bits in the number */
};

struct numbers {
    uint8_t bits;
    struct field fields[2]; /* what these leave out, read_block has a case for */
};

struct coding {
    uint16_t values, bytes; /* in a block */
    uint8_t run;
    struct numbers codes;
    int bias;             /* a level is its code less this, */
    const int8_t *levels; /* or else is one of these 16 */

    /* Each run's scale, and then each one's minimum. Without any, the scale is 1 and the minimum is -1. */
    struct numbers factors;
    float scale_offset, scale_gain; /* a scale is (its number + offset) * gain */
    bool has_minimums;

    uint8_t unit_at;      /* fp16; a minimum unit follows it */
    bool unit_is_a_power; /* one byte, for 2^(byte - 128) */
};

/* clang-format off */

/* The levels are facts of the formats: ggml's, and for MXFP4 twice the Open Compute Project's E2M1. */
static const int8_t iq2_s_levels[16] = {8, 25, 43, 0, -8, -25, -43};
static const int8_t iq3_xxs_levels[16] = {4, 12, 20, 28, 36, 44, 52, 62, -4, -12, -20, -28, -36, -44, -52, -62};
static const int8_t iq3_s_levels[16] = {1, 3, 5, 7, 9, 11, 13, 15, -1, -3, -5, -7, -9, -11, -13, -15};
static const int8_t iq4_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
static const int8_t mxfp4_levels[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/*    name     values bytes run  codes                                  the rest */
#define QUANTISED_TYPES(X)                                                                                            \
    X(Q8_0,    32,    34,   32,  {8, {{2, 8, 32, 0}}},                  .bias = 128)                                  \
    X(Q4_0,    32,    18,   32,  {4, {{2, 4, 16, 0}}},                  .bias = 8)                                    \
    X(Q5_0,    32,    22,   32,  {5, {{6, 4, 16, 0}, {2, 1, 1, 4}}},    .bias = 16)                                   \
    X(Q4_1,    32,    20,   32,  {4, {{4, 4, 16, 0}}},                  .has_minimums = true)                         \
    X(Q5_1,    32,    24,   32,  {5, {{8, 4, 16, 0}, {4, 1, 1, 4}}},    .has_minimums = true)                         \
    X(IQ4_NL,  32,    18,   32,  {4, {{2, 4, 16, 0}}},                  .levels = iq4_levels)                         \
    X(MXFP4,   32,    17,   32,  {4, {{1, 4, 16, 0}}},                  .levels = mxfp4_levels,                       \
                                                                        .unit_is_a_power = true)                      \
    X(Q2_K,    256,   84,   16,  {2, {{16, 2, 32, 0}}},                 .has_minimums = true, .unit_at = 80,          \
                      .factors = {4, {{0, 4, 16, 0}}},                  .scale_gain = 1)                              \
    X(Q3_K,    256,   110,  16,  {3, {{32, 2, 32, 0}, {0, 1, 32, 2}}},  .bias = 4, .unit_at = 108,                    \
                      .factors = {6, {{96, 4, 8, 0}, {104, 2, 4, 4}}},  .scale_gain = 1, .scale_offset = -32)         \
    X(Q4_K,    256,   144,  32,  {4, {{16, 4, 32, 0}}},                 .has_minimums = true,                         \
                      .factors = {.bits = 6},                           .scale_gain = 1)                              \
    X(Q5_K,    256,   176,  32,  {5, {{48, 4, 32, 0}, {16, 1, 32, 4}}}, .has_minimums = true,                         \
                      .factors = {.bits = 6},                           .scale_gain = 1)                              \
    X(Q6_K,    256,   210,  16,  {6, {{0, 4, 64, 0}, {128, 2, 32, 4}}}, .bias = 32, .unit_at = 208,                   \
                      .factors = {8, {{192, 8, 16, 0}}},                .scale_gain = 1, .scale_offset = -128)        \
    X(IQ2_S,   256,   82,   16,  {3, {{34, 1, 1, 2}}},                  .levels = iq2_s_levels,                       \
                      .factors = {4, {{74, 4, 1, 0}}},                  .scale_gain = 0.25F, .scale_offset = 0.5F)    \
    X(IQ3_XXS, 256,   98,   32,  {.bits = 4},                           .levels = iq3_xxs_levels,                     \
                      .factors = {.bits = 4},                           .scale_gain = 0.5F, .scale_offset = 0.5F)     \
    X(IQ3_S,   256,   110,  32,  {4, {{74, 1, 1, 3}}},                  .levels = iq3_s_levels,                       \
                      .factors = {4, {{106, 4, 1, 0}}},                 .scale_gain = 2, .scale_offset = 0.5F)        \
    X(IQ4_XS,  256,   136,  32,  {4, {{8, 4, 16, 0}}},                  .levels = iq4_levels,                         \
                      .factors = {6, {{4, 4, 1, 0}, {2, 2, 1, 4}}},     .scale_gain = 1, .scale_offset = -32)

/* clang-format on */

#define CODING_ROW(name, ...) [WEIGHT_##name] = {__VA_ARGS__},
static const struct coding codings[WEIGHT_TYPE_COUNT] = {QUANTISED_TYPES(CODING_ROW)}; /* zero for floats */
#undef CODING_ROW

/* For a function that is to be compiled anew for each type that it is called with. */
#define FOR_ONE_TYPE static inline __attribute__((always_inline))

FOR_ONE_TYPE size_t runs_in_block(enum weight_type type)
{
    return codings[type].values / codings[type].run;
}

FOR_ONE_TYPE size_t factors_in_block(enum weight_type type)
{
    return codings[type].factors.bits ? runs_in_block(type) * (1 + codings[type].has_minimums) : 0;
}
