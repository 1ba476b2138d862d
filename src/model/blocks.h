/* The blocks that architectures are made of. Each int is a buffer of the plan. */
#pragma once

#include "model/roles.h"

struct attention_kind {
    bool normalises_heads; /* of the queries and the keys, before RoPE */
    bool is_gated;         /* the query matrix also gives each head a gate for its output */
};

int embed(struct builder *builder);
int normalise(struct builder *builder, int residual, enum role gains);
void unembed(struct builder *builder, int normed);

/* Each adds its result to the residual. Attention and the feed-forward network take the biases that the model has. */
void add_attention(struct builder *builder, int residual, int normed, struct attention_kind kind);
void add_delta_net(struct builder *builder, int residual, int normed);
void add_feed_forward(struct builder *builder, int residual, int normed);
void add_experts(struct builder *builder, int residual, int normed);
