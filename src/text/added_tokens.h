/* Finding added and control tokens in text. */
#pragma once

#include "text/vocabulary.h"

/* A trie. Starts zeroed. */
struct added_tokens {
    struct trie_node *nodes;
    uint32_t n_nodes;
    uint32_t roots[256]; /* by first byte */
    bool keeps_spaces;   /* in the text to be searched they stand for SentencePiece's mark, which no token strips */
};

/* `token` is to be found wherever `text` is. False if memory ran out. */
bool added_tokens_insert(struct arena *arena, struct added_tokens *added, struct span text, const struct token *token,
                         uint32_t id);

struct added_match {
    uint32_t token;
    size_t start, end; /* with the white space that the token strips */
};

/* The longest of the first tokens in the passage; or NO_TOKEN, at the passage's end. */
struct added_match added_tokens_find(const struct added_tokens *added, struct passage passage);
