/* Re-ordering weights and cache into the layouts that the kernels read. No value loses a bit on the way. */
#pragma once

#include "model/plan.h"
#include "tensix/protocol/cache.h"
#include "tensix/protocol/matmul.h"

/* One core's tiles of a value's columns. */
struct columns {
    struct share share;
    uint32_t stride; /* tiles from one to the next */
};

/* How a matmul's weights go onto the card. Choosing reads the whole tensor. */
struct encoding {
    enum weight_format format;
    int shift; /* the hardware takes subnormal fp16 for zero, so all block scales are multiplied by 2^shift */
};

struct encoding choose_encoding(const struct tensor *weight);

/* What the matmul's sums must be multiplied by, to undo the shift and the scalings of integer weights. */
float encoding_scale(struct encoding encoding);

/* These write into zeroed memory, in the layouts of protocol/matmul.h and protocol/embed.h. */
void tilize_matmul(const struct tensor *weight, struct encoding encoding, struct columns columns, uint8_t *out);
void tilize_table(const struct tensor *table, struct columns columns, float *out);
void tilize_angles(const struct rope *rope, uint32_t positions, struct columns columns, float *out);

/* One head's block, from fp32 [positions][kv_heads][head size]. */
void tilize_cache_block(const struct cache_shape *cache, uint32_t kv_head, const float *keys, const float *values,
                        uint16_t *out);
