/* Qwen3.5 and later: most layers mix positions with a gated delta net, and the rest with gated attention. The mixtures
 * have a shared expert beside the routed ones. */
#include "model/architectures.h"
#include "model/blocks.h"

void write_qwen3_5(struct builder *builder)
{
    int residual = embed(builder);
    while (next_layer(builder)) {
        int normed = normalise(builder, residual, ROLE_MIXER_NORM);
        if (has_weight(builder, ROLE_CONVOLUTION))
            add_delta_net(builder, residual, normed);
        else
            add_attention(builder, residual, normed,
                          (struct attention_kind){.normalises_heads = true, .is_gated = true});

        normed = normalise(builder, residual, ROLE_POST_MIXER_NORM);
        if (builder->config->routing)
            add_experts(builder, residual, normed);
        else
            add_feed_forward(builder, residual, normed);
    }
    unembed(builder, normalise(builder, residual, ROLE_OUTPUT_NORM));
}
