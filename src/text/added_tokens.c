#include "text/added_tokens.h"

#include "base/characters.h"

/* Node 0 is not used, so 0 can mean "no node" in a link. */
struct trie_node {
    uint32_t first_child, next_sibling;
    uint32_t token; /* that ends here, or NO_TOKEN */
    char byte;
    bool is_control, strips_left, strips_right;
};

/* A `parent` of 0 stands for the start of a token. */
static uint32_t child_of(const struct added_tokens *added, uint32_t parent, char byte)
{
    uint32_t child = parent ? added->nodes[parent].first_child : added->roots[(uint8_t)byte];
    while (child && added->nodes[child].byte != byte)
        child = added->nodes[child].next_sibling;
    return child;
}

static bool add_node(struct arena *arena, struct added_tokens *added, char byte)
{
    if (!(added->nodes = arena_grow(arena, added->nodes, added->n_nodes, sizeof *added->nodes)))
        return false;
    added->nodes[added->n_nodes++] = (struct trie_node){.token = NO_TOKEN, .byte = byte};
    return true;
}

bool added_tokens_insert(struct arena *arena, struct added_tokens *added, struct span text, const struct token *token,
                         uint32_t id)
{
    if (added->n_nodes == 0 && !add_node(arena, added, 0))
        return false;
    uint32_t node = 0;
    for (size_t i = 0; i < text.length; i++) {
        uint32_t child = child_of(added, node, text.bytes[i]);
        if (!child) {
            child = added->n_nodes;
            if (!add_node(arena, added, text.bytes[i]))
                return false;
            uint32_t *first = node ? &added->nodes[node].first_child : &added->roots[(uint8_t)text.bytes[i]];
            added->nodes[child].next_sibling = *first;
            *first = child;
        }
        node = child;
    }
    struct trie_node *last = &added->nodes[node];
    last->token = id;
    last->is_control = token->kind == TOKEN_CONTROL;
    last->strips_left = token->strips_left;
    last->strips_right = token->strips_right;
    return true;
}

/* The last node of the longest token that starts at `start`, or NULL. */
static const struct trie_node *longest_at(const struct added_tokens *added, struct passage passage, size_t start,
                                          size_t *end)
{
    const struct trie_node *longest = NULL;
    bool is_guarded = false;
    uint32_t node = 0;
    for (size_t i = start; i < passage.text.length && (node = child_of(added, node, passage.text.bytes[i])); i++) {
        is_guarded |= !passage.guarded || passage.guarded[i];
        if (added->nodes[node].token != NO_TOKEN && !(is_guarded && added->nodes[node].is_control)) {
            longest = &added->nodes[node];
            *end = i + 1;
        }
    }
    return longest;
}

/* The size of the white space character that `text` starts with, or 0. */
static size_t white_space_size(const struct added_tokens *added, struct span text)
{
    enum { NEXT_LINE = 0x85 };
    int32_t character;
    size_t size = (size_t)read_character(text, &character);
    utf8proc_category_t category = utf8proc_category(character);
    bool is_white = (character >= '\t' && character <= '\r') || character == NEXT_LINE ||
                    (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
    return is_white && !(character == ' ' && added->keeps_spaces) ? size : 0;
}

static size_t strip_left(const struct added_tokens *added, struct span text, size_t start)
{
    for (size_t at = start; at-- > 0;) {
        if (continues_character(text.bytes[at]))
            continue;
        if (!white_space_size(added, span_from(text, at)))
            break;
        start = at;
    }
    return start;
}

static size_t strip_right(const struct added_tokens *added, struct span text, size_t end)
{
    for (size_t size; end < text.length && (size = white_space_size(added, span_from(text, end)));)
        end += size;
    return end;
}

struct added_match added_tokens_find(const struct added_tokens *added, struct passage passage)
{
    struct span text = passage.text;
    for (size_t start = 0, end = 0; added->nodes && start < text.length; start++) {
        const struct trie_node *found = longest_at(added, passage, start, &end);
        if (found)
            return (struct added_match){found->token, found->strips_left ? strip_left(added, text, start) : start,
                                        found->strips_right ? strip_right(added, text, end) : end};
    }
    return (struct added_match){NO_TOKEN, text.length, text.length};
}
