/* A transformer's sizes and constants, read from either format and checked. */
#pragma once

#include "model/plan.h"
#include "model/source.h"

struct config {
    uint32_t layers, hidden, feed_forward, heads, kv_heads, head_size, vocabulary, context;
    float epsilon;
    bool may_tie; /* the embedding stands in for an absent output matrix */
    const struct rope *rope;
};

/* Takes the tensors that only hold RoPE's constants out of the source's table. */
ingot_status config_read(struct source *source, enum rope_pairing gguf_pairing, struct config *config,
                         ingot_error *err);
