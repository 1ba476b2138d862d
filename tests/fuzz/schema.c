/* A JSON schema, and a walk through its grammar. The parts: the schema, a text that the walk follows as far as it may
 * before it goes on at random, and a byte of options. */
#include "base/hash.h"
#include "base/random.h"
#include "fuzz.h"
#include "text/grammar/grammar.h"
#include "text/grammar/matcher.h"

enum { RANDOM_STEPS = 48, LONGEST_PIECE = 8 };
enum { LENIENT = 1, REASONS = 2, OPENS_REASONING = 4 };

struct walk {
    const ingot_grammar *grammar;
    struct matcher *matcher;
    char *text;
    size_t length;
    uint64_t chance;
};

static bool take(struct walk *walk, uint32_t token)
{
    if (!matcher_accept(walk->matcher, token))
        return false;
    size_t length;
    const char *piece = tokenizer_piece(walk->grammar->tokenizer, token, &length);
    memcpy(walk->text + walk->length, piece, length);
    walk->length += length;
    return true;
}

/* The mask and the matcher must agree, and leave a way on. */
static uint32_t take_any(struct walk *walk)
{
    uint32_t count = walk->grammar->n_tokens, n_allowed = 0, chosen = 0;
    float *logits = arena_alloc(&scratch, count, sizeof *logits);
    matcher_mask(walk->matcher, logits, count);
    for (uint32_t token = 0; token < count; token++) {
        if (logits[token] != 0)
            EXPECT(token % 8 != walk->length % 8 || !take(walk, token));
        else if (random_bits(&walk->chance) % ++n_allowed == 0)
            chosen = token;
    }
    EXPECT(n_allowed > 0 && take(walk, chosen));
    return chosen;
}

static void walk_through(const ingot_grammar *grammar, struct span start, uint64_t seed)
{
    struct walk walk = {grammar, .text = arena_alloc(&scratch, start.length + RANDOM_STEPS, LONGEST_PIECE),
                        .chance = seed};
    EXPECT(TOOK(matcher_open(grammar, &walk.matcher, &reason)));
    for (size_t i = 0; i < start.length; i++)
        take(&walk, grammar->n_tokens - 256 + (uint8_t)start.bytes[i]);
    bool has_ended = false;
    for (int step = 0; step < RANDOM_STEPS && !has_ended; step++)
        has_ended = tokenizer_is_end(grammar->tokenizer, take_any(&walk));
    EXPECT(!has_ended || grammar->reasoning_end.length > 0 || is_json((struct span){walk.text, walk.length}));
    matcher_close(walk.matcher);
}

bool fuzz(struct span input)
{
    const ingot_tokenizer *tokenizer = small_tokenizer();
    uint64_t seed = hash_bytes(0, input.bytes, input.length);
    struct span schema = next_part(&input), start = next_part(&input);
    uint8_t flags = byte_at(input, 0);
    ingot_grammar_options options = {.reasoning_end = flags & REASONS ? "</think>" : NULL,
                                     .reasoning_start = flags & OPENS_REASONING ? "<think>" : NULL,
                                     .is_lenient = flags & LENIENT};
    ingot_grammar *grammar;
    if (!TOOK(ingot_grammar_open(tokenizer, schema.bytes, schema.length, &options, &grammar, &reason)))
        return false;
    walk_through(grammar, start, seed);
    ingot_grammar_close(grammar);
    return true;
}
