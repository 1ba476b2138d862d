#include "text/added_tokens.h"

/* Node 0 is the root, so 0 can mean "no node" in a link. */
struct trie_node {
    uint32_t first_child, next_sibling;
    uint32_t token; /* that ends here, or NO_TOKEN */
    char byte;
    bool is_control;
};

static uint32_t child_of(const struct added_tokens *added, uint32_t parent, char byte)
{
    uint32_t child = added->nodes[parent].first_child;
    while (child && added->nodes[child].byte != byte)
        child = added->nodes[child].next_sibling;
    return child;
}

static bool add_node(struct arena *arena, struct added_tokens *added, char byte, uint32_t sibling)
{
    if (!(added->nodes = arena_grow(arena, added->nodes, added->n_nodes, sizeof *added->nodes)))
        return false;
    added->nodes[added->n_nodes++] = (struct trie_node){.next_sibling = sibling, .token = NO_TOKEN, .byte = byte};
    return true;
}

bool added_tokens_insert(struct arena *arena, struct added_tokens *added, const struct token *token, uint32_t id)
{
    if (added->n_nodes == 0 && !add_node(arena, added, 0, 0))
        return false;
    uint32_t node = 0;
    for (size_t i = 0; i < token->text.length; i++) {
        uint32_t child = child_of(added, node, token->text.bytes[i]);
        if (!child) {
            child = added->n_nodes;
            if (!add_node(arena, added, token->text.bytes[i], added->nodes[node].first_child))
                return false;
            added->nodes[node].first_child = child;
        }
        node = child;
    }
    added->nodes[node].token = id;
    added->nodes[node].is_control = token->kind == TOKEN_CONTROL;
    return true;
}

uint32_t added_tokens_match(const struct added_tokens *added, struct span text, size_t control_room)
{
    uint32_t longest = NO_TOKEN, node = 0;
    for (size_t i = 0; added->nodes && i < text.length && (node = child_of(added, node, text.bytes[i])); i++)
        if (added->nodes[node].token != NO_TOKEN && (i < control_room || !added->nodes[node].is_control))
            longest = added->nodes[node].token;
    return longest;
}
