#include "text/bpe.h"

#include "base/characters.h"
#include "text/token_list.h"

/* ---- Merging: a window of the word is a linked list, and a heap holds its pairs as rank << 32 | position ---- */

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

static void queue_pair(const struct merge_rules *rules, struct bpe_scratch *scratch, uint32_t position)
{
    struct symbol *left = &scratch->symbols[position];
    left->rank = 0;
    if (left->next == NO_SYMBOL)
        return;
    const struct rule *rule = rule_for(rules, left->token, scratch->symbols[left->next].token);
    left->rank = rule->rank;
    left->merged = rule->merged;
    if (rule->rank != 0)
        heap_push(scratch, (uint64_t)rule->rank << 32 | position);
}

static void merge_pair(const struct merge_rules *rules, struct bpe_scratch *scratch, uint32_t position)
{
    struct symbol *left = &scratch->symbols[position], *right = &scratch->symbols[left->next];
    left->token = left->merged;
    left->next = right->next;
    right->rank = 0;
    if (left->next != NO_SYMBOL)
        scratch->symbols[left->next].previous = position;
    if (left->previous != NO_SYMBOL)
        queue_pair(rules, scratch, left->previous);
    queue_pair(rules, scratch, position);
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

/* Leaves the result in the scratch's symbols, from the first. */
static void merge_window(const struct merge_rules *rules, struct bpe_scratch *scratch, const uint32_t *ids,
                         uint32_t count)
{
    struct symbol *symbols = scratch->symbols;
    for (uint32_t i = 0; i < count; i++)
        symbols[i] = (struct symbol){.token = ids[i], .previous = i - 1, .next = i + 1 < count ? i + 1 : NO_SYMBOL};
    for (uint32_t i = 0; i < count; i++)
        queue_pair(rules, scratch, i);
    while (scratch->heap_size > 0) {
        uint64_t entry = heap_pop(scratch);
        if (symbols[(uint32_t)entry].rank == entry >> 32) /* or else a neighbour has changed the pair */
            merge_pair(rules, scratch, (uint32_t)entry);
    }
}

/* ---- Words ---- */

/* Merges `ids` in place, a window at a time, so that the time is linear and the heap stays small. Returns their new
 * count, or 0 if the window is too narrow.
 *
 * Tokens are a word's encoding exactly if each two neighbours are the encoding of their own text: the first merge to
 * cross between them in the word would cross between them alone. So each window starts at a token of the one before,
 * and if it finds that token again, every pair of neighbours has been seen within one window. */
static size_t merge_word(const struct merge_rules *rules, struct bpe_scratch *scratch, uint32_t *ids, size_t count,
                         size_t window)
{
    const struct symbol *symbols = scratch->symbols;
    uint32_t expected = NO_TOKEN;
    for (size_t start = 0, merged = 0;;) {
        bool is_last = count - start <= window;
        merge_window(rules, scratch, ids + start, (uint32_t)MIN(count - start, window));
        if (expected != NO_TOKEN && symbols[0].token != expected)
            return 0;
        size_t settled = is_last ? NO_SYMBOL : window - window / 4;
        uint32_t i = 0;
        for (; i != NO_SYMBOL && symbols[i].next <= settled; i = symbols[i].next)
            ids[merged++] = symbols[i].token;
        if (is_last || i == 0)
            return is_last ? merged : 0;
        expected = symbols[i].token;
        start += i;
    }
}

/* The tokens that merging starts from, at most one a byte: SentencePiece's are whole characters, where it has them.
 * Some byte-level vocabularies lack a few control bytes. Those are left out, as they were in training. */
static size_t spell_word(const struct merge_rules *rules, struct span word, uint32_t *ids)
{
    size_t count = 0;
    for (size_t start = 0, end; start < word.length; start = end) {
        end = start + 1;
        while (rules->alphabet == ALPHABET_SENTENCEPIECE && end < word.length && continues_character(word.bytes[end]))
            end++;
        if (end > start + 1 && (ids[count] = normal_token(rules, span_between(word, start, end))) != NO_TOKEN) {
            count++;
            continue;
        }
        for (size_t i = start; i < end; i++) {
            ids[count] = rules->of_byte[(uint8_t)word.bytes[i]];
            count += ids[count] != NO_TOKEN;
        }
    }
    return count;
}

ingot_status bpe_encode_word(const struct merge_rules *rules, struct bpe_scratch *scratch, struct span word,
                             struct token_list *tokens, ingot_error *err)
{
    enum { FIRST_WINDOW = 1024 };
    uint32_t whole = rules->ignore_merges ? normal_token(rules, word) : NO_TOKEN;
    if (whole != NO_TOKEN)
        return token_list_append(tokens, whole, err);
    TRY(token_list_reserve(tokens, word.length, err));
    uint32_t *ids = tokens->ids + tokens->count;
    for (size_t window = FIRST_WINDOW;; window *= 2) {
        size_t count = spell_word(rules, word, ids);
        if (!reserve(scratch, MIN(count, window)))
            return FAIL_NO_MEMORY(err);
        if (count <= 1 || (count = merge_word(rules, scratch, ids, count, window)) > 0) {
            tokens->count += count;
            return INGOT_OK;
        }
    }
}

ingot_status bpe_encode_passage(const struct merge_rules *rules, struct bpe_scratch *scratch, struct span text,
                                struct token_list *tokens, ingot_error *err)
{
    size_t start = 0;
    for (size_t at = 1; at < text.length; at++) {
        if (!rules->joins[(uint8_t)text.bytes[at - 1]][(uint8_t)text.bytes[at]] &&
            !continues_character(text.bytes[at])) {
            TRY(bpe_encode_word(rules, scratch, span_between(text, start, at), tokens, err));
            start = at;
        }
    }
    return bpe_encode_word(rules, scratch, span_from(text, start), tokens, err);
}
