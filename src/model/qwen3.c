/* Qwen3: Llama with a norm on each head's queries and keys. In Qwen3-MoE, the feed-forward network is experts. */
#include "model/architectures.h"
#include "model/blocks.h"

void write_qwen3(struct builder *builder)
{
    int residual = embed(builder);
    while (next_layer(builder)) {
        int normed = normalise(builder, residual, ROLE_MIXER_NORM);
        add_attention(builder, residual, normed, (struct attention_kind){.normalises_heads = true});

        normed = normalise(builder, residual, ROLE_FEED_FORWARD_NORM);
        if (builder->config->routing && has_weight(builder, ROLE_ROUTER))
            add_experts(builder, residual, normed);
        else
            add_feed_forward(builder, residual, normed);
    }
    unembed(builder, normalise(builder, residual, ROLE_OUTPUT_NORM));
}
