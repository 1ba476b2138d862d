/* Writing a plan. The first failure is kept and every later call does nothing, so an architecture checks no errors. */
#pragma once

#include "model/config.h"

/* What a weight is for; each format has its own name for it. */
enum role {
    ROLE_EMBEDDING,
    ROLE_ATTENTION_NORM,
    ROLE_QUERY,
    ROLE_KEY,
    ROLE_VALUE,
    ROLE_ATTENTION_OUTPUT,
    ROLE_FEED_FORWARD_NORM,
    ROLE_GATE,
    ROLE_UP,
    ROLE_DOWN,
    ROLE_OUTPUT_NORM,
    ROLE_OUTPUT,
    ROLE_COUNT,
};

struct builder;
typedef void plan_writer(struct builder *builder, const struct config *config);

/* The plan lasts as long as the source's arena. A tensor of the source that it leaves unused is refused. */
ingot_status plan_build(const struct source *source, const struct config *config, plan_writer *write, struct plan *plan,
                        ingot_error *err);

int new_buffer(struct builder *builder, const char *name, uint32_t width);
uint32_t new_cache(struct builder *builder, uint32_t kv_heads, uint32_t head_size);

/* Roles that each layer has mean this layer's from here on. */
void begin_layer(struct builder *builder, uint32_t layer);
void begin_head(struct builder *builder, int logits);

/* The ops of plan.h, result first. A weight must have the shape that its op's buffers imply. */
void emit_embed(struct builder *builder, int out, enum role weight, uint32_t vocabulary);
void emit_rms_norm(struct builder *builder, int out, int in, enum role weight, float epsilon);
void emit_matmul(struct builder *builder, int out, int in, enum role weight);
void emit_rope(struct builder *builder, int out, int in, const struct rope *rope);
void emit_cache_append(struct builder *builder, uint32_t cache, int keys, int values);
void emit_attention(struct builder *builder, int out, int queries, uint32_t cache, float scale);
void emit_add(struct builder *builder, int out, int a, int b);
void emit_swiglu(struct builder *builder, int out, int gate, int up);
