/* Llama: pre-norm layers of grouped-query attention with RoPE, and a SwiGLU feed-forward network.
 * Mistral, MiniCPM5 and SmolLM2 are the same, and Qwen2 only adds biases. */
#include "model/architectures.h"
#include "model/blocks.h"

void write_llama(struct builder *builder)
{
    int residual = embed(builder);
    while (next_layer(builder)) {
        int normed = normalise(builder, residual, ROLE_MIXER_NORM);
        add_attention(builder, residual, normed, (struct attention_kind){0});

        normed = normalise(builder, residual, ROLE_FEED_FORWARD_NORM);
        add_feed_forward(builder, residual, normed);
    }
    unembed(builder, normalise(builder, residual, ROLE_OUTPUT_NORM));
}
