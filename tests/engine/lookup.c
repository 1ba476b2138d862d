/* Guesses from the text so far, and their odds. */
#include "testing.h"

#include "base/numeric.h"
#include "base/random.h"
#include "engine/lookup.h"

enum { CAPACITY = 2000, GUESSES = 6 };

static ingot_error err;
static uint32_t text[CAPACITY + GUESSES];
static float odds[GUESSES];

static void the_longest_match_wins_and_then_the_latest(void **state)
{
    (void)state;
    static const struct {
        const char *text, *guess;
    } cases[] = {
        {"a", ""},
        {"abcdefg", ""},
        {"aa", "aaaaaa"},
        {"abca", "bcabca"},
        {"a123456 a654321 xa", "654321"},
        {"ab123456 cb654321-ab", "123456"},
        {"abcdefgh123456 efgh654321-abcdefgh", "123456"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t length = 0;
        for (; cases[i].text[length]; length++)
            text[length] = (uint8_t)cases[i].text[length];
        struct lookup lookup;
        assert_ok(lookup_init(&lookup, text, length, CAPACITY, &err));
        char guess[GUESSES + 1] = {0};
        for (uint32_t count = lookup_guess(&lookup, text, GUESSES, odds); count > 0; count--)
            guess[count - 1] = (char)text[length + count - 1];
        assert_string_equal(guess, cases[i].guess);
        lookup_free(&lookup);
    }
}

/* In a table this small, n-grams collide all the time. */
static void a_collision_never_makes_a_false_match(void **state)
{
    (void)state;
    struct lookup lookup;
    assert_ok(lookup_init(&lookup, text, 0, 1, &err));
    uint64_t random = 1;
    for (uint32_t length = 1; length <= CAPACITY; length++) {
        text[length - 1] = random_bits(&random) % 3;
        lookup_advance(&lookup, text);
        assert_in_range(lookup.source, lookup.matched, length - 1);
        assert_memory_equal(text + lookup.source - lookup.matched, text + length - lookup.matched,
                            lookup.matched * sizeof *text);
    }
    lookup_free(&lookup);
}

/* In a random text of four tokens, any guess holds one time in four, however long its match. */
static void the_odds_follow_the_text(void **state)
{
    (void)state;
    struct lookup lookup;
    assert_ok(lookup_init(&lookup, text, 0, CAPACITY, &err));
    uint64_t random = 2;
    double mean = 0;
    for (uint32_t position = 0; position < CAPACITY; position++) {
        text[position] = random_bits(&random) % 4;
        lookup_advance(&lookup, text);
        if (position >= CAPACITY / 2 && lookup_guess(&lookup, text, 1, odds))
            mean += 2.0 * *odds / CAPACITY;
    }
    assert_true(fabs(mean - 0.25) < 0.05);
    lookup_free(&lookup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_match_wins_and_then_the_latest),
        cmocka_unit_test(a_collision_never_makes_a_false_match),
        cmocka_unit_test(the_odds_follow_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
