#include "engine/lookup.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numeric.h"
#include "base/random.h"

/* N-grams of 1, 2, 4 and 8 tokens share one table. An entry may be another n-gram's, so each is checked in the text. */
enum { LONGEST_GRAM = 8, SLOTS_PER_TOKEN = 8, LONGEST_MATCH = 16 };

/* The odds start as they are in a mix of SmolLM2's answers, and then follow the text at hand. */
static const struct {
    uint32_t matched; /* at least */
    float odds;
} grades[MATCH_GRADES] = {{1, 0.2F}, {2, 0.45F}, {3, 0.6F}, {4, 0.7F}, {8, 0.9F}, {LONGEST_MATCH, 0.95F}};
static const float LEARNING_RATE = 1.0F / 16;

static size_t grade_of(uint32_t matched)
{
    size_t grade = MATCH_GRADES - 1;
    while (grade > 0 && matched < grades[grade].matched)
        grade--;
    return grade;
}

/* How many tokens before `source` are the same as those before `end`. */
static uint32_t match_length(const uint32_t *text, uint32_t source, uint32_t end)
{
    uint32_t length = 0;
    while (length < MIN(source, LONGEST_MATCH) && text[source - 1 - length] == text[end - 1 - length])
        length++;
    return length;
}

/* Enters the n-grams that end at the next token. Of the places that they replace, the longest match is the source. */
static void index_next(struct lookup *lookup, const uint32_t *text)
{
    uint32_t end = ++lookup->length;
    lookup->source = lookup->matched = 0;
    uint64_t hash = 0;
    for (uint32_t gram = 1; gram <= MIN(end, LONGEST_GRAM); gram++) {
        uint64_t mixed = hash + text[end - gram];
        hash = random_bits(&mixed);
        if (gram & (gram - 1))
            continue;
        uint32_t *follower = &lookup->followers[hash & lookup->mask];
        uint32_t matched = *follower < end ? match_length(text, *follower, end) : 0; /* two of these may collide */
        if (matched > lookup->matched) {
            lookup->source = *follower;
            lookup->matched = matched;
        }
        *follower = end;
    }
}

ingot_status lookup_init(struct lookup *lookup, const uint32_t *text, uint32_t length, uint32_t capacity,
                         ingot_error *err)
{
    uint32_t slots = 1;
    while (slots < capacity * SLOTS_PER_TOKEN)
        slots *= 2;
    *lookup = (struct lookup){.followers = calloc(slots, sizeof *lookup->followers), .mask = slots - 1};
    if (!lookup->followers)
        return FAIL_NO_MEMORY(err);
    for (size_t grade = 0; grade < MATCH_GRADES; grade++)
        lookup->odds[grade] = grades[grade].odds;
    while (lookup->length < length)
        index_next(lookup, text);
    return INGOT_OK;
}

void lookup_free(struct lookup *lookup)
{
    free(lookup->followers);
}

void lookup_advance(struct lookup *lookup, const uint32_t *text)
{
    if (lookup->source) {
        float *odds = &lookup->odds[grade_of(lookup->matched)];
        *odds += LEARNING_RATE * ((float)(text[lookup->source] == text[lookup->length]) - *odds);
    }
    index_next(lookup, text);
}

uint32_t lookup_guess(const struct lookup *lookup, uint32_t *text, uint32_t count, float *odds)
{
    if (!lookup->source)
        return 0;
    for (uint32_t i = 0; i < count; i++) {
        text[lookup->length + i] = text[lookup->source + i]; /* which may be a guess itself, in a text that loops */
        odds[i] = (i ? odds[i - 1] : 1) * lookup->odds[grade_of(lookup->matched + i)];
    }
    return count;
}
