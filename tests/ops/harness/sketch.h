/* A plan under construction, with the seeded random data and the memory that it points into. */
#pragma once

#include "model/plan.h"

enum { SKETCH_LIMIT = 256 }; /* ops, buffers and caches */

struct sketch {
    struct plan plan;
    bool in_head;
    uint64_t seed;
    struct allocation *allocations;
};

void sketch_init(struct sketch *sketch);
void sketch_destroy(struct sketch *sketch);

/* ---- Data. Everything returned lives as long as the sketch. ---- */

void *sketch_allocate(struct sketch *sketch, size_t count, size_t size); /* zeroed */
uint32_t random_below(struct sketch *sketch, uint32_t limit);
float random_normal(struct sketch *sketch);
float *random_normals(struct sketch *sketch, size_t count, float deviation);

/* Both store the tensor at an odd address, as a safetensors file may. A quantised random tensor has codes over the
 * whole range and scales of both signs. */
struct tensor *sketch_tensor(struct sketch *sketch, enum weight_type type, uint32_t rows, uint32_t columns,
                             const float *values);
struct tensor *random_tensor(struct sketch *sketch, enum weight_type type, uint32_t rows, uint32_t columns,
                             float deviation);

/* Both are fp16; only a type with minimums has the second. */
void set_block_scales(enum weight_type type, uint8_t *block, uint16_t scale, uint16_t minimum_scale);

const struct rope *sketch_rope(struct sketch *sketch, enum rope_pairing pairing, uint32_t head_size, double base);
const struct rope *sketch_partial_rope(struct sketch *sketch, enum rope_pairing pairing, uint32_t head_size,
                                       uint32_t turned, float magnitude);

/* [tokens][experts], each a multiple of 1/32 below 4, so exact in any float. All in a row differ, but that with `ties`
 * each comes up to three times. */
float *random_route_logits(struct sketch *sketch, uint32_t tokens, uint32_t experts, bool ties);

uint32_t sketch_cache(struct sketch *sketch, uint32_t kv_heads, uint32_t head_size);

/* ---- Ops. Each returns its output, which is the plan's logits until the next op. Where `out` is NO_BUFFER, or is not
 * asked for, the output is a new buffer. The plan has no head until sketch_start_head. ---- */

int sketch_embed(struct sketch *sketch, const struct tensor *table);
int sketch_input(struct sketch *sketch, uint32_t tokens, uint32_t width, const float *values); /* an F32 embed */
int sketch_rms_norm(struct sketch *sketch, int out, int a, const struct tensor *weight, float epsilon);
int sketch_matmul(struct sketch *sketch, int out, int a, const struct tensor *weight);
int sketch_turn(struct sketch *sketch, int out, int a, const struct rope *rope);
int sketch_attention(struct sketch *sketch, int out, int queries, uint32_t cache); /* scaled by 1 / sqrt(head size) */
int sketch_pairwise(struct sketch *sketch, enum op_kind kind, int out, int a, int b);
void sketch_append(struct sketch *sketch, int keys, int values, uint32_t cache);
int sketch_bias(struct sketch *sketch, int out, int a, const struct tensor *weight);
int sketch_convolution(struct sketch *sketch, int out, int a, const struct tensor *weight);

/* With random rates, from heads that forget at once to heads that hardly do. */
int sketch_delta_rule(struct sketch *sketch, int out, int a, int b, int c, struct delta_rule rule);

int sketch_route(struct sketch *sketch, int out, int logits, struct routing routing);

/* Route, to experts twice, SwiGLU and from experts, with random weights. The result is as wide as `a`. */
int sketch_experts(struct sketch *sketch, int a, int logits, struct routing routing, enum weight_type type,
                   uint32_t expert_width);

void sketch_start_head(struct sketch *sketch);
