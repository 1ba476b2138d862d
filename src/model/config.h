/* A transformer's sizes and constants, read from either format and checked. */
#pragma once

#include "model/plan.h"
#include "model/source.h"

enum { MAX_TAPS = 16, MAX_POSITIONS = 1 << 30 };

/* What an architecture's files take for granted. */
struct conventions {
    enum rope_pairing gguf_pairing; /* GGUF's converter permutes the queries and keys of some */
    bool slides;                    /* config.json's sliding_window holds without use_sliding_window */
    bool has_experts;
    bool is_hybrid; /* has delta nets; RoPE turns a quarter of a head, and a folder's gains are centred on zero */
};

/* Past so many positions the model does something that its plan does not. */
struct context_bound {
    uint32_t positions; /* UINT32_MAX if there is no bound */
    const char *cause;
};

struct config {
    uint32_t layers, hidden, feed_forward, heads, kv_heads, head_size, vocabulary, context;
    struct context_bound bound;
    float epsilon;
    bool gains_are_less_one; /* as stored, in every norm but the delta net's */
    const struct rope *rope;

    const struct delta_rule *delta_rule; /* NULL unless it is a hybrid */
    uint32_t taps;

    const struct routing *routing;              /* NULL unless it is a mixture */
    uint32_t expert_width, shared_expert_width; /* the latter is 0 if there is no shared expert */
};

/* Takes the tensors that hold RoPE's constants, or predict more than one token, out of the source's table. */
ingot_status config_read(struct source *source, struct conventions conventions, struct config *config,
                         ingot_error *err);
