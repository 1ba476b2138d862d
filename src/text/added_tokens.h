/* Finding added and control tokens in text. */
#pragma once

#include "text/vocabulary.h"

/* A trie. Starts zeroed. */
struct added_tokens {
    struct trie_node *nodes;
    uint32_t n_nodes;
};

/* False if memory ran out. */
bool added_tokens_insert(struct arena *arena, struct added_tokens *added, const struct token *token, uint32_t id);

/* The longest token that `text` starts with, or NO_TOKEN. A control token must end within `control_room` bytes. */
uint32_t added_tokens_match(const struct added_tokens *added, struct span text, size_t control_room);
