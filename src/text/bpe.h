/* Byte-pair encoding: the best-ranked pair of neighbours merges, the leftmost first, until no pair has a rule. */
#pragma once

#include "text/merge_rules.h"

/* One caller's working memory. Starts zeroed; the caller frees its arena. */
struct bpe_scratch {
    struct arena arena;
    struct symbol *symbols;
    uint64_t *heap;
    size_t capacity, heap_size;
};

/* Both append to `tokens`. */
ingot_status bpe_encode_word(const struct merge_rules *rules, struct bpe_scratch *scratch, struct span word,
                             struct token_list *tokens, ingot_error *err);

/* For SentencePiece, which has no pre-tokeniser: a word ends wherever no rule could reach across. */
ingot_status bpe_encode_passage(const struct merge_rules *rules, struct bpe_scratch *scratch, struct span text,
                                struct token_list *tokens, ingot_error *err);
