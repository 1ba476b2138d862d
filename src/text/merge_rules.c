#include "text/merge_rules.h"

#include "base/error.h"
#include "base/hash.h"

static size_t mask_for(size_t entries)
{
    size_t slots = 2;
    while (slots < 2 * entries)
        slots *= 2;
    return slots - 1;
}

static uint32_t *text_slot(const struct merge_rules *rules, struct span text)
{
    for (size_t i = hash_bytes(0, text.bytes, text.length);; i++) {
        uint32_t *slot = &rules->by_text[i & rules->text_mask];
        if (*slot == NO_TOKEN || span_equal(rules->tokens[*slot].text, text))
            return slot;
    }
}

uint32_t normal_token(const struct merge_rules *rules, struct span text)
{
    uint32_t token = *text_slot(rules, text);
    return token != NO_TOKEN && rules->tokens[token].kind == TOKEN_NORMAL ? token : NO_TOKEN;
}

static ingot_status index_tokens(struct arena *arena, const struct vocabulary *vocabulary, struct merge_rules *rules,
                                 ingot_error *err)
{
    rules->text_mask = mask_for(vocabulary->n_tokens);
    if (!(rules->by_text = arena_alloc(arena, rules->text_mask + 1, sizeof *rules->by_text)))
        return FAIL_NO_MEMORY(err);
    memset(rules->by_text, 0xff, (rules->text_mask + 1) * sizeof *rules->by_text);
    memset(rules->of_byte, 0xff, sizeof rules->of_byte);
    for (uint32_t i = 0; i < vocabulary->n_tokens; i++) {
        const struct token *token = &rules->tokens[i];
        if (token->kind == TOKEN_BYTE) {
            rules->of_byte[(uint8_t)token->text.bytes[0]] = i;
        } else if (token->text.length > 0) {
            uint32_t *slot = text_slot(rules, token->text);
            if (*slot == NO_TOKEN || rules->tokens[*slot].kind != TOKEN_NORMAL)
                *slot = i; /* of two with the same bytes, the first normal one */
        }
    }
    for (unsigned byte = 0; byte < COUNT_OF(rules->of_byte); byte++) {
        uint32_t token = normal_token(rules, (struct span){&(char){(char)byte}, 1});
        if (token != NO_TOKEN)
            rules->of_byte[byte] = token;
        if (rules->of_byte[byte] == NO_TOKEN && rules->alphabet == ALPHABET_SENTENCEPIECE)
            return FAIL(err, INGOT_UNSUPPORTED,
                        "%s has no token <0x%02X>, and SentencePiece without byte fallback is not supported",
                        vocabulary->path, byte);
    }
    return INGOT_OK;
}

static ingot_status make_room(struct arena *arena, struct merge_rules *rules, size_t n_rules, ingot_error *err)
{
    rules->pair_mask = mask_for(n_rules);
    rules->by_pair = arena_alloc(arena, rules->pair_mask + 1, sizeof *rules->by_pair);
    return rules->by_pair ? INGOT_OK : FAIL_NO_MEMORY(err);
}

/* False unless `text`, and its parts before and after `seam`, are all tokens. */
static bool rule_of_seam(const struct merge_rules *rules, struct span text, size_t seam, struct rule *rule)
{
    return (rule->left = *text_slot(rules, span_between(text, 0, seam))) != NO_TOKEN &&
           (rule->right = *text_slot(rules, span_from(text, seam))) != NO_TOKEN &&
           (rule->merged = *text_slot(rules, text)) != NO_TOKEN;
}

static void add_rule(struct merge_rules *rules, struct rule rule)
{
    if (rules->tokens[rule.merged].kind == TOKEN_CONTROL) /* plain text must never merge into one */
        return;
    struct span left = rules->tokens[rule.left].text, right = rules->tokens[rule.right].text;
    rules->joins[(uint8_t)left.bytes[left.length - 1]][(uint8_t)right.bytes[0]] = true;
    *rule_for(rules, rule.left, rule.right) = rule;
}

static bool rule_of_merge(const struct merge_rules *rules, const struct merge *merge, struct rule *rule)
{
    if (merge->left.length + merge->right.length > MAX_TOKEN_BYTES)
        return false;
    char bytes[MAX_TOKEN_BYTES];
    size_t seam = unspell(rules->alphabet, merge->left, bytes);
    return rule_of_seam(rules, (struct span){bytes, seam + unspell(rules->alphabet, merge->right, bytes + seam)}, seam,
                        rule);
}

static ingot_status add_listed_rules(struct arena *arena, const struct vocabulary *vocabulary,
                                     struct merge_rules *rules, ingot_error *err)
{
    TRY(make_room(arena, rules, vocabulary->n_merges, err));
    for (uint32_t i = 0; i < vocabulary->n_merges; i++) {
        const struct merge *merge = &vocabulary->merges[i];
        struct rule rule = {.rank = i + 1};
        if (!rule_of_merge(rules, merge, &rule))
            return FAIL(err, INGOT_BAD_FILE, "%s: merge \"%.*s %.*s\" names a token that is not in the vocabulary",
                        vocabulary->path, SPAN_SHOWN(merge->left), SPAN_SHOWN(merge->right));
        add_rule(rules, rule);
    }
    return INGOT_OK;
}

/* SentencePiece lists no merges: any two tokens that make up a third merge into it, at the rank of the third. Counts
 * those rules, and adds them too once there is a table. */
static size_t add_implied_rules(const struct vocabulary *vocabulary, struct merge_rules *rules)
{
    size_t count = 0;
    for (uint32_t i = 0; i < vocabulary->n_tokens; i++) {
        struct span text = rules->tokens[i].text;
        for (size_t seam = 1; seam < text.length; seam++) {
            struct rule rule = {.rank = vocabulary->ranks[i]};
            if (!rule_of_seam(rules, text, seam, &rule) || rule.merged != i)
                continue;
            count++;
            if (rules->by_pair)
                add_rule(rules, rule);
        }
    }
    return count;
}

ingot_status merge_rules_build(struct arena *arena, const struct vocabulary *vocabulary, const struct token *tokens,
                               struct merge_rules *rules, ingot_error *err)
{
    *rules = (struct merge_rules){
        .tokens = tokens, .alphabet = vocabulary->alphabet, .ignore_merges = vocabulary->ignore_merges};
    TRY(index_tokens(arena, vocabulary, rules, err));
    if (vocabulary->ranks) {
        TRY(make_room(arena, rules, add_implied_rules(vocabulary, rules), err));
        add_implied_rules(vocabulary, rules);
    } else {
        TRY(add_listed_rules(arena, vocabulary, rules, err));
    }
    for (size_t byte = 0; vocabulary->spaces_start_words && byte < COUNT_OF(rules->joins); byte++)
        rules->joins[byte][' '] = false;
    return INGOT_OK;
}
