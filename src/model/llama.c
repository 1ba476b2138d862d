/* Llama: pre-norm layers of grouped-query attention with RoPE, and a SwiGLU feed-forward network. */
#include <math.h>

#include "model/architectures.h"

void write_llama(struct builder *builder, const struct config *config)
{
    int residual = new_buffer(builder, "residual", config->hidden);
    int normed = new_buffer(builder, "normed", config->hidden);
    int update = new_buffer(builder, "update", config->hidden);
    int queries = new_buffer(builder, "queries", config->heads * config->head_size);
    int keys = new_buffer(builder, "keys", config->kv_heads * config->head_size);
    int values = new_buffer(builder, "values", config->kv_heads * config->head_size);
    int attended = new_buffer(builder, "attended", config->heads * config->head_size);
    int gate = new_buffer(builder, "gate", config->feed_forward);
    int up = new_buffer(builder, "up", config->feed_forward);
    int logits = new_buffer(builder, "logits", config->vocabulary);

    emit_embed(builder, residual, ROLE_EMBEDDING, config->vocabulary);
    for (uint32_t layer = 0; layer < config->layers; layer++) {
        begin_layer(builder, layer);
        uint32_t cache = new_cache(builder, config->kv_heads, config->head_size);

        emit_rms_norm(builder, normed, residual, ROLE_ATTENTION_NORM, config->epsilon);
        emit_matmul(builder, queries, normed, ROLE_QUERY);
        emit_matmul(builder, keys, normed, ROLE_KEY);
        emit_matmul(builder, values, normed, ROLE_VALUE);
        emit_rope(builder, queries, queries, config->rope);
        emit_rope(builder, keys, keys, config->rope);
        emit_cache_append(builder, cache, keys, values);
        emit_attention(builder, attended, queries, cache, 1 / sqrtf((float)config->head_size));
        if (layer + 1 == config->layers)
            begin_head(builder, logits); /* what follows reaches no cache */
        emit_matmul(builder, update, attended, ROLE_ATTENTION_OUTPUT);
        emit_add(builder, residual, residual, update);

        emit_rms_norm(builder, normed, residual, ROLE_FEED_FORWARD_NORM, config->epsilon);
        emit_matmul(builder, gate, normed, ROLE_GATE);
        emit_matmul(builder, up, normed, ROLE_UP);
        emit_swiglu(builder, gate, gate, up);
        emit_matmul(builder, update, gate, ROLE_DOWN);
        emit_add(builder, residual, residual, update);
    }

    emit_rms_norm(builder, normed, residual, ROLE_OUTPUT_NORM, config->epsilon);
    emit_matmul(builder, logits, normed, ROLE_OUTPUT);
}
