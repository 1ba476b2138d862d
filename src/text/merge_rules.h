/* What byte-pair encoding looks up: tokens by their text, and what two neighbours merge into. */
#pragma once

#include "text/vocabulary.h"

struct rule {
    uint32_t left, right, merged;
    uint32_t rank; /* the lowest merges first; 0 where there is no rule */
};

/* Immutable. Both tables are open-addressed, and at most half full. */
struct merge_rules {
    const struct token *tokens;
    uint32_t *by_text; /* token ids; NO_TOKEN in an empty slot */
    struct rule *by_pair;
    size_t text_mask, pair_mask;
    uint32_t of_byte[256];
    bool joins[256][256]; /* whether any rule has the first byte to the left of its seam, and the second to the right */
    enum alphabet alphabet;
    bool ignore_merges;
};

/* `tokens` are the vocabulary's, with their text as plain bytes. They must last as long as the arena. */
ingot_status merge_rules_build(struct arena *arena, const struct vocabulary *vocabulary, const struct token *tokens,
                               struct merge_rules *rules, ingot_error *err);

/* NO_TOKEN unless `text` is a normal token. */
uint32_t normal_token(const struct merge_rules *rules, struct span text);

/* The pair's rule, or else the empty slot where it would be. */
static inline struct rule *rule_for(const struct merge_rules *rules, uint32_t left, uint32_t right)
{
    const uint64_t scatter = 0x9e3779b97f4a7c15U; /* 2^64 over the golden ratio */
    for (size_t i = ((uint64_t)left * MAX_TOKENS + right) * scatter >> 32;; i++) {
        struct rule *rule = &rules->by_pair[i & rules->pair_mask];
        if (rule->rank == 0 || (rule->left == left && rule->right == right))
            return rule;
    }
}
