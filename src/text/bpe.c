#include "text/bpe.h"

#include "base/error.h"

/* ---- GPT-2's alphabet: a printable Latin-1 byte is itself, and the 68 others are U+0100 onwards, in order ---- */

static int byte_of_character(unsigned character)
{
    enum { UP_TO_SPACE = 0x100, DELETE_TO_NO_BREAK_SPACE = 0x121, SOFT_HYPHEN = 0x143 };
    if (character < UP_TO_SPACE)
        return (int)character;
    if (character < DELETE_TO_NO_BREAK_SPACE)
        return (int)character - UP_TO_SPACE;
    if (character < SOFT_HYPHEN)
        return (int)character - DELETE_TO_NO_BREAK_SPACE + 0x7f;
    return character == SOFT_HYPHEN ? 0xad : -1;
}

size_t bpe_unspell(struct span spelled, char *bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < spelled.length; i++) {
        int byte = (uint8_t)spelled.bytes[i];
        if (byte >= 0x80) { /* the alphabet needs only two-byte characters */
            bool is_pair = byte >> 5 == 6 && ++i < spelled.length;
            byte = is_pair ? byte_of_character((byte & 0x1f) << 6 | (spelled.bytes[i] & 0x3f)) : -1;
        }
        if (byte < 0) {
            memcpy(bytes, spelled.bytes, spelled.length);
            return spelled.length;
        }
        bytes[count++] = (char)byte;
    }
    return count;
}

/* ---- Two open-addressed tables, at most half full ---- */

struct rule {
    uint32_t left, right, merged;
    uint32_t rank; /* from 1; 0 in an empty slot */
};

struct bpe {
    const struct token *tokens;
    uint32_t *by_text; /* token ids; NO_TOKEN in an empty slot */
    struct rule *rules;
    size_t text_mask, rule_mask;
    uint32_t of_byte[256];
    bool ignore_merges;
};

static size_t mask_for(uint32_t entries)
{
    size_t slots = 2;
    while (slots < 2 * (size_t)entries)
        slots *= 2;
    return slots - 1;
}

static size_t scatter(uint64_t key)
{
    return (size_t)(key * 0x9e3779b97f4a7c15U >> 32); /* 2^64 over the golden ratio */
}

static uint32_t *text_slot(const struct bpe *bpe, struct span text)
{
    uint64_t key = text.length;
    for (size_t i = 0; i < text.length; i++)
        key = key * 257 + (uint8_t)text.bytes[i];
    for (size_t i = scatter(key);; i++) {
        uint32_t *slot = &bpe->by_text[i & bpe->text_mask];
        if (*slot == NO_TOKEN || span_equal(bpe->tokens[*slot].text, text))
            return slot;
    }
}

static struct rule *rule_slot(const struct bpe *bpe, uint32_t left, uint32_t right)
{
    for (size_t i = scatter((uint64_t)left * MAX_TOKENS + right);; i++) {
        struct rule *rule = &bpe->rules[i & bpe->rule_mask];
        if (rule->rank == 0 || (rule->left == left && rule->right == right))
            return rule;
    }
}

static uint32_t normal_token(const struct bpe *bpe, struct span text)
{
    uint32_t token = *text_slot(bpe, text);
    return token != NO_TOKEN && bpe->tokens[token].kind == TOKEN_NORMAL ? token : NO_TOKEN;
}

/* False if the merge is not of two tokens into a third. */
static bool add_rule(struct bpe *bpe, const struct merge *merge, uint32_t rank)
{
    if (merge->left.length + merge->right.length > MAX_TOKEN_BYTES)
        return false;
    char bytes[MAX_TOKEN_BYTES];
    size_t middle = bpe_unspell(merge->left, bytes);
    struct span both = {bytes, middle + bpe_unspell(merge->right, bytes + middle)};
    struct rule rule = {*text_slot(bpe, span_between(both, 0, middle)), *text_slot(bpe, span_from(both, middle)),
                        *text_slot(bpe, both), rank};
    if (rule.left == NO_TOKEN || rule.right == NO_TOKEN || rule.merged == NO_TOKEN)
        return false;
    if (bpe->tokens[rule.merged].kind != TOKEN_CONTROL) /* plain text must never merge into one */
        *rule_slot(bpe, rule.left, rule.right) = rule;
    return true;
}

ingot_status bpe_create(struct arena *arena, const struct vocabulary *vocabulary, const struct token *tokens,
                        const struct bpe **bpe, ingot_error *err)
{
    struct bpe *made = arena_alloc(arena, 1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(err);
    made->tokens = tokens;
    made->ignore_merges = vocabulary->ignore_merges;
    made->text_mask = mask_for(vocabulary->n_tokens);
    made->rule_mask = mask_for(vocabulary->n_merges);
    made->by_text = arena_alloc(arena, made->text_mask + 1, sizeof *made->by_text);
    made->rules = arena_alloc(arena, made->rule_mask + 1, sizeof *made->rules);
    if (!made->by_text || !made->rules)
        return FAIL_NO_MEMORY(err);

    memset(made->by_text, 0xff, (made->text_mask + 1) * sizeof *made->by_text);
    for (uint32_t i = 0; i < vocabulary->n_tokens; i++) {
        uint32_t *slot = text_slot(made, tokens[i].text);
        if (tokens[i].text.length > 0 && (*slot == NO_TOKEN || tokens[*slot].kind != TOKEN_NORMAL))
            *slot = i; /* of two with the same bytes, the first normal one */
    }
    for (unsigned byte = 0; byte < COUNT_OF(made->of_byte); byte++)
        made->of_byte[byte] = normal_token(made, (struct span){&(char){(char)byte}, 1});
    for (uint32_t i = 0; i < vocabulary->n_merges; i++) {
        const struct merge *merge = &vocabulary->merges[i];
        if (!add_rule(made, merge, i + 1))
            return FAIL(err, INGOT_BAD_FILE, "%s: merge \"%.*s %.*s\" names a token that is not in the vocabulary",
                        vocabulary->path, SPAN_SHOWN(merge->left), SPAN_SHOWN(merge->right));
    }
    *bpe = made;
    return INGOT_OK;
}

/* ---- Merging: the word is a linked list, and a heap holds its pairs as rank << 32 | position ---- */

#define NO_SYMBOL UINT32_MAX

struct symbol {
    uint32_t token;
    uint32_t previous, next;
    uint32_t rank, merged; /* of the rule for this symbol and the next; rank 0 if there is none */
};

static void heap_push(struct bpe_scratch *scratch, uint64_t entry)
{
    size_t at = scratch->heap_size++;
    for (; at > 0 && entry < scratch->heap[(at - 1) / 2]; at = (at - 1) / 2)
        scratch->heap[at] = scratch->heap[(at - 1) / 2];
    scratch->heap[at] = entry;
}

static uint64_t heap_pop(struct bpe_scratch *scratch)
{
    uint64_t *heap = scratch->heap, least = heap[0], last = heap[--scratch->heap_size];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < scratch->heap_size; at = child) {
        child += child + 1 < scratch->heap_size && heap[child + 1] < heap[child];
        if (last <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return least;
}

static void queue_pair(const struct bpe *bpe, struct bpe_scratch *scratch, uint32_t position)
{
    struct symbol *left = &scratch->symbols[position];
    left->rank = 0;
    if (left->next == NO_SYMBOL)
        return;
    const struct rule *rule = rule_slot(bpe, left->token, scratch->symbols[left->next].token);
    left->rank = rule->rank;
    left->merged = rule->merged;
    if (rule->rank != 0)
        heap_push(scratch, (uint64_t)rule->rank << 32 | position);
}

static void merge_pair(const struct bpe *bpe, struct bpe_scratch *scratch, uint32_t position)
{
    struct symbol *left = &scratch->symbols[position], *right = &scratch->symbols[left->next];
    left->token = left->merged;
    left->next = right->next;
    right->rank = 0;
    if (left->next != NO_SYMBOL)
        scratch->symbols[left->next].previous = position;
    if (left->previous != NO_SYMBOL)
        queue_pair(bpe, scratch, left->previous);
    queue_pair(bpe, scratch, position);
}

static bool reserve(struct bpe_scratch *scratch, size_t length)
{
    if (length <= scratch->capacity)
        return true;
    arena_free(&scratch->arena);
    scratch->symbols = arena_alloc(&scratch->arena, length, sizeof *scratch->symbols);
    /* A pair for each byte, and each merge takes one out and puts two in. */
    scratch->heap = arena_alloc(&scratch->arena, 2 * length, sizeof *scratch->heap);
    scratch->capacity = scratch->symbols && scratch->heap ? length : 0;
    return scratch->capacity > 0;
}

ingot_status bpe_encode(const struct bpe *bpe, struct bpe_scratch *scratch, struct span word, struct token_list *tokens,
                        ingot_error *err)
{
    uint32_t whole = bpe->ignore_merges ? normal_token(bpe, word) : NO_TOKEN;
    if (whole != NO_TOKEN)
        return token_list_append(tokens, whole, err);
    if (!reserve(scratch, word.length))
        return FAIL_NO_MEMORY(err);

    /* Some vocabularies lack a few control bytes. Those are left out, as they were when the model was trained. */
    struct symbol *symbols = scratch->symbols;
    uint32_t count = 0;
    for (size_t i = 0; i < word.length; i++) {
        symbols[count] =
            (struct symbol){.token = bpe->of_byte[(uint8_t)word.bytes[i]], .previous = count - 1, .next = count + 1};
        count += symbols[count].token != NO_TOKEN;
    }
    if (count == 0)
        return INGOT_OK;
    symbols[count - 1].next = NO_SYMBOL;

    for (uint32_t i = 0; i < count; i++)
        queue_pair(bpe, scratch, i);
    while (scratch->heap_size > 0) {
        uint64_t entry = heap_pop(scratch);
        if (symbols[(uint32_t)entry].rank == entry >> 32) /* or else a neighbour has changed the pair */
            merge_pair(bpe, scratch, (uint32_t)entry);
    }
    for (uint32_t i = 0; i != NO_SYMBOL; i = symbols[i].next)
        TRY(token_list_append(tokens, symbols[i].token, err));
    return INGOT_OK;
}
