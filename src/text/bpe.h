/* Byte-pair encoding of one word. */
#pragma once

#include "text/vocabulary.h"

struct bpe; /* immutable; lasts as long as its arena */

/* `tokens` are the vocabulary's, with their text as plain bytes. They must last as long as the arena. */
ingot_status bpe_create(struct arena *arena, const struct vocabulary *vocabulary, const struct token *tokens,
                        const struct bpe **bpe, ingot_error *err);

/* Writes the bytes that `spelled` stands for in GPT-2's alphabet, and returns their count, which is at most its length.
 * Text that is not in that alphabet stands for itself. */
size_t bpe_unspell(struct span spelled, char *bytes);

/* One caller's working memory. Starts zeroed; the caller frees its arena. */
struct bpe_scratch {
    struct arena arena;
    struct symbol *symbols;
    uint64_t *heap;
    size_t capacity, heap_size;
};

/* Appends to `tokens`, in time n log n. */
ingot_status bpe_encode(const struct bpe *bpe, struct bpe_scratch *scratch, struct span word, struct token_list *tokens,
                        ingot_error *err);
