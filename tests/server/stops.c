/* Stop strings and characters that span tokens. Every event is checked for whole characters as it is digested. */
#include <stdlib.h>

#include "base/numeric.h"
#include "scripted_service.h"

static struct request stopping_at(const char *stops)
{
    return (struct request){.prompts = parsed("[`Once`]"), .stops = parsed(stops)};
}

static void a_stop_never_leaks(void **state)
{
    (void)state;
    assert_string_equal(answer_to(stopping_at("[`END`]"), "an EN and the END of it"), "(text)an EN and the (stop)END");
    assert_int_equal(scripted.n_stopped_choices, 1);
    assert_int_equal(scripted.usage.completion_tokens, strlen("an EN and the END"));
    assert_string_equal(answer_to(stopping_at("[`END`]"), "END"), "(stop)END");
    assert_string_equal(answer_to(stopping_at("[`aab`]"), "aaaab"), "(text)aa(stop)aab");
    assert_string_equal(answer_to(stopping_at("[`東京`]"), "東亰と東京へ"), "(text)東亰と(stop)東京");
}

static void the_start_of_a_stop_is_sent_in_the_end(void **state)
{
    (void)state;
    assert_string_equal(answer_to(stopping_at("[`END`]"), "the EN"), "(text)the EN(end)");
    struct request request = stopping_at("[`END`]");
    request.max_tokens = 6;
    assert_string_equal(answer_to(request, "the END"), "(text)the EN(length)");
}

static void bytes_that_are_no_character_are_replaced(void **state)
{
    (void)state;
    assert_string_equal(answer_to(stopping_at("[]"), "é\xE6\x9D!😀\x80"), "(text)é\uFFFD!😀\uFFFD(end)");
    struct request request = stopping_at("[]");
    request.max_tokens = 4;
    assert_string_equal(answer_to(request, "a😀"), "(text)a\uFFFD(length)");
}

static void each_choice_stops_by_itself(void **state)
{
    (void)state;
    struct request request = {.prompts = parsed("[`a`, `bc`]"), .stops = parsed("[`..`, `!`]"), .n_choices = 2};
    scripted.words[1] = ".two";
    scripted.words[2] = "three!?";
    scripted.words[3] = "...";
    assert_string_equal(answer_to(request, "one..."), "(text)one(stop)..");
    assert_string_equal(scripted.digests[1], "(text).two(end)");
    assert_string_equal(scripted.digests[2], "(text)three(stop)!");
    assert_string_equal(scripted.digests[3], "(stop)..");
    assert_int_equal(scripted.usage.prompt_tokens, 3);
}

static void random_letters(unsigned *seed, size_t count, char *text)
{
    static const char *const letters[] = {"a", "é", "è", "😀"}; /* two of them start alike */
    *text = '\0';
    for (size_t i = 0; i < count; i++)
        text = stpcpy(text, letters[rand_r(seed) % COUNT_OF(letters)]);
}

static void stops_are_where_a_plain_search_finds_them(void **state)
{
    (void)state;
    enum { N_STOPS = 3, ROOM = 256 };
    unsigned seed = 1, n_stopped = 0;
    for (int round = 0; round < 2000; round++) {
        char text[ROOM], stops[N_STOPS][ROOM], expected[3 * ROOM];
        random_letters(&seed, 40, text);
        struct request request = stopping_at("[]");
        const char *first = NULL;
        size_t start = strlen(text), end = SIZE_MAX;
        for (size_t i = 0; i < N_STOPS; i++) {
            random_letters(&seed, 2 + rand_r(&seed) % 4, stops[i]);
            json_array_append_new(request.stops, json_string(stops[i]));
            const char *found = strstr(text, stops[i]);
            size_t at = found ? (size_t)(found - text) : 0, after = at + strlen(stops[i]);
            if (found && (after < end || (after == end && at < start)))
                first = stops[i], start = at, end = after;
        }
        snprintf(expected, sizeof expected, "%s%.*s%s%s", start > 0 ? "(text)" : "", (int)start, text,
                 first ? "(stop)" : "(end)", first ? first : "");
        assert_string_equal(answer_to(request, text), expected);
        n_stopped += first != NULL;
    }
    assert_in_range(n_stopped, 500, 1900);
}

/* A search that started again at each token would take hours. */
static void a_long_stop_is_searched_for_once(void **state)
{
    (void)state;
    char *stops = repeated("[`", "a", 100000, "b`]"), *words = repeated("", "a", 200000, "b");
    const char *digest = answer_to(stopping_at(stops), words);
    assert_int_equal(strstr(digest, "(stop)") - digest, strlen("(text)") + 100000);
    free(stops);
    free(words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stop_never_leaks),
        cmocka_unit_test(the_start_of_a_stop_is_sent_in_the_end),
        cmocka_unit_test(bytes_that_are_no_character_are_replaced),
        cmocka_unit_test(each_choice_stops_by_itself),
        cmocka_unit_test(stops_are_where_a_plain_search_finds_them),
        cmocka_unit_test(a_long_stop_is_searched_for_once),
    };
    return cmocka_run_group_tests(tests, scripted_service_open, scripted_service_close);
}
