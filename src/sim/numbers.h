/* The coprocessor's arithmetic, bit for bit. None of it is quite IEEE 754. */
#pragma once

#include <stddef.h>

#include "sim/coprocessor.h"

/* The same loops, compiled for each vector width, and chosen when the program starts. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_VECTOR_WIDTH __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_VECTOR_WIDTH
#endif

#define SIGN_BIT 0x80000000U
#define EXPONENT_BITS 0x7F800000U
#define MANTISSA_BITS 0x007FFFFFU
#define HIDDEN_BIT 0x00800000U

/* What each format has of fp32's bits in a source register. */
#define TF32_BITS 0xFFFFE000U
#define BF16_BITS 0xFFFF0000U
#define SOURCE_FP16_BITS 0x8FFFE000U

struct product {
    const number_row *weights;        /* 16 rows */
    const number_row *inputs;         /* 8 rows */
    uint32_t weight_mask, input_mask; /* the bits that their formats have */
    uint32_t phase;
    bool is_fp16;
};

/* products.c: eight rows of Dst += inputs x weights, for one phase. */
void multiply_accumulate(const struct product *product, number_row *dst);

/* products.c: out = a * b + c in each of 32 lanes, with `a` and `c` first exclusive-ored with their signs. */
void fused_multiply_add(const uint32_t *a, uint32_t a_sign, const uint32_t *b, const uint32_t *c, uint32_t c_sign,
                        uint32_t *out);

/* conversions.c. Block floats are integers under one `exponent`. */
void unpack_numbers(const uint8_t *from, enum number_format in, enum number_format out, uint32_t exponent,
                    uint32_t count, uint32_t *to);
void transpose_faces(number_row *rows, uint32_t count);
void pack_16_bits(const uint32_t *from, uint32_t count, uint16_t *to, bool is_fp16);

/* Dst as 1,024 rows of 16 bits: each eight rows of fp32 are their high halves, scrambled, and then their low halves. */
uint32_t dst_row_of_16_bit_row(uint32_t row);
void dst_write_16_bits(number_row *dst, uint32_t row, const uint32_t *from_source, bool is_fp16); /* or bfloat16 */
void dst_read_16_bits(const number_row *dst, uint32_t row, uint32_t *as_fp32, bool is_fp16);
