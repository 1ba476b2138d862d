#include "text/utf8_stream.h"

#include "checks.h"

#define BAD "\ufffd"

/* The answers are those of Python's bytes.decode(errors="replace"). */
static void any_cutting_gives_the_same_text(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"aé€😀", "aé€😀"},
        {"a\xffz", "a" BAD "z"},
        {"\xe2\x82z", BAD "z"},
        {"\xe2\x82€", BAD "€"},
        {"\xed\xa0\x80", BAD BAD BAD},
        {"\xc0\xaf", BAD BAD},
        {"\xe0\x80", BAD BAD},
        {"\xf4\x90\x80\x80", BAD BAD BAD BAD},
        {"\xf0\x9f\x98", BAD},
        {"\xf0\x9f\x98\xff", BAD BAD},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t length = strlen(cases[i][0]);
        for (size_t piece = 1; piece <= length; piece++) {
            struct utf8_stream stream = {0};
            char text[64] = "", *end = text;
            for (size_t at = 0; at < length; at += piece) {
                size_t count = MIN(piece, length - at),
                       written = utf8_stream_push(&stream, cases[i][0] + at, count, end);
                assert_true(written <= UTF8_STREAM_ROOM(count));
                end += written;
                assert_true((cases[i][1][end - text] & 0xc0) != 0x80);
            }
            utf8_stream_flush(&stream, end);
            assert_string_equal(text, cases[i][1]);
        }
    }
}

static void a_character_leaves_with_its_last_byte(void **state)
{
    (void)state;
    struct utf8_stream stream = {0};
    char out[UTF8_STREAM_ROOM(3)];
    assert_int_equal(utf8_stream_push(&stream, "\0\xe2\x82", 3, out), 1);
    assert_int_equal(utf8_stream_push(&stream, "\xac", 1, out), 3);
    assert_int_equal(utf8_stream_flush(&stream, out), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_cutting_gives_the_same_text),
                                       cmocka_unit_test(a_character_leaves_with_its_last_byte)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
