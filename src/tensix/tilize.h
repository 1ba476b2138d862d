/* Re-ordering weights and cache into the layouts that the kernels read. */
#pragma once

#include "model/plan.h"
#include "tensix/protocol/cache.h"
#include "tensix/protocol/weights.h"

/* How a matmul's weights go onto the card. */
struct encoding {
    enum weight_format format;
    int shift; /* the hardware takes subnormal fp16 for zero, so all block scales are multiplied by 2^shift */
};

/* Sets one for each matmul among the ops. That reads all their weights; but if values do not matter, only fp16 ones. */
ingot_status choose_encodings(const struct plan *plan, bool values_matter, uint32_t threads, struct encoding *encodings,
                              ingot_error *err);

/* A struct matrix's factor. */
float encoding_factor(struct encoding encoding);

/* Each writes one stripe: see protocol/weights.h and protocol/embed.h. */
void tilize_matrix(const struct tensor *weight, struct encoding encoding, uint32_t stripe, uint8_t *out);
void tilize_angles(const struct rope *rope, uint32_t positions, uint32_t stripe, float *out);

/* Some rows of the stripes that hold K_BLOCK columns, or all that are left, as [stripe][row][TILE_SIDE]. */
void tilize_table(const struct tensor *table, uint32_t first_stripe, uint32_t first_row, uint32_t rows, float *out);

/* One head's block, from fp32 [positions][kv_heads][head size]. */
void tilize_cache_block(const struct cache_shape *cache, uint32_t kv_head, const float *keys, const float *values,
                        uint16_t *out);

/* That a matrix takes on the card; for floats, which may be held in either width, as it is stored. */
uint64_t tiled_bytes(const struct tensor *weight);
