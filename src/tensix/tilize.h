/* Re-ordering weights and cache into the layouts that the kernels read. */
#pragma once

#include "model/plan.h"
#include "tensix/protocol/cache.h"
#include "tensix/protocol/weights.h"

/* How a matmul's weights go onto the card. Choosing reads the whole tensor, unless values do not matter. */
struct encoding {
    enum weight_format format;
    int shift; /* the hardware takes subnormal fp16 for zero, so all block scales are multiplied by 2^shift */
};

struct encoding choose_encoding(const struct tensor *weight, bool values_matter);

/* A struct matrix's factor. */
float encoding_factor(struct encoding encoding);

/* Each writes one stripe, into zeroed memory: see protocol/weights.h and protocol/embed.h. */
void tilize_matrix(const struct tensor *weight, struct encoding encoding, uint32_t stripe, uint8_t *out);
void tilize_table(const struct tensor *table, uint32_t stripe, float *out);
void tilize_angles(const struct rope *rope, uint32_t positions, uint32_t stripe, float *out);

/* One head's block, from fp32 [positions][kv_heads][head size]. */
void tilize_cache_block(const struct cache_shape *cache, uint32_t kv_head, const float *keys, const float *values,
                        uint16_t *out);
