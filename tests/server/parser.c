/* Reasoning and calls in each family's format. Every text is read whole, a character at a time, and cut in two at
 * every byte, both as a stream and not. */
#include "generation/parser.h"

#include <stdlib.h>

#include "base/numeric.h"
#include "digest.h"
#include "testing.h"

#define TOOLS                                                                                                       \
    "{`weather`: {`properties`: {`city`: {`type`: `string`}, `days`: {`type`: `integer`}, `hourly`: {`type`: "      \
    "`boolean`}, `at`: {`type`: `object`}, `zip`: {`type`: [`string`, `null`]}, `unit`: {`$ref`: `#/$defs/unit`}, " \
    "`loop`: {`$ref`: `#/properties/loop`}, `size`: {`anyOf`: [{`type`: `number`}, {`const`: `big`}]}}, "           \
    "`$defs`: {`unit`: {`enum`: [`1`, `2`]}}}, `time`: {}, `odd`: {`properties`: 7}}"

#define BERN "(call)weather(with){`city`: `Bern`, `days`: 2}"
#define TIME "(call)time(with){}"

#define HERMES(arguments) "<tool_call>\n{`name`: `weather`, `arguments`: " arguments "}\n</tool_call>"
#define HERMES_BERN HERMES("{`city`: `Bern`, `days`: 2}")
#define QWEN(parameters) "<tool_call>\n<function=weather>\n" parameters "</function>\n</tool_call>"
#define PARAMETER(key, value) "<parameter=" key ">\n" value "\n</parameter>\n"
#define QWEN_BERN QWEN(PARAMETER("city", "Bern") PARAMETER("days", "2"))

static const struct family {
    int format;
    const char *bern, *bern_and_time;
} families[] = {
    {FORMAT_HERMES, HERMES_BERN, HERMES_BERN "\n<tool_call>\n{`name`: `time`, `arguments`: {}}\n</tool_call>"},
    {FORMAT_QWEN_XML, QWEN_BERN, QWEN_BERN "\n<tool_call>\n<function=time>\n</function>\n</tool_call>"},
    {FORMAT_MINICPM, "<function name=`weather`><param name=`city`>Bern</param><param name=`days`>2</param></function>",
     "<function name=`weather`><param name=`city`>Bern</param><param name=`days`>2</param></function>\n"
     "<function name=`time`></function>"},
    {FORMAT_MISTRAL_LIST, "[TOOL_CALLS][{`name`: `weather`, `arguments`: {`city`: `Bern`, `days`: 2}}]",
     "[TOOL_CALLS] [{`name`: `weather`, `arguments`: {`city`: `Bern`, `days`: 2}, `id`: `abcdefghi`}, "
     "{`name`: `time`, `arguments`: {}, `id`: `123456789`}]"},
    {FORMAT_MISTRAL_WITH_IDS, "[TOOL_CALLS]weather[CALL_ID]abcdefghi[ARGS]{`city`: `Bern`, `days`: 2}",
     "[TOOL_CALLS]weather[CALL_ID]abcdefghi[ARGS]{`city`: `Bern`, `days`: "
     "2}[TOOL_CALLS]time[CALL_ID]123456789[ARGS]{}"},
    {FORMAT_MISTRAL, "[TOOL_CALLS]weather[ARGS]{`city`:`Bern`,`days`:2}",
     "[TOOL_CALLS]weather[ARGS]{`city`: `Bern`, `days`: 2}[TOOL_CALLS]time[ARGS]{}"},
    {FORMAT_BARE, "{`name`: `weather`, `parameters`: {`city`: `Bern`, `days`: 2}}",
     "{`type`: `function`, `name`: `weather`, `parameters`: {`city`: `Bern`, `days`: 2}}; "
     "{`name`: `time`, `parameters`: {}}"},
};

static struct parser_options options;
static enum ending ending;

static int reset(void **state)
{
    (void)state;
    json_decref(options.tools);
    options = (struct parser_options){.tools = parsed(TOOLS), .reasoning = REASONING_POSSIBLE};
    ending = ENDED;
    return 0;
}

/* As from a decoder, what the parser has is whole characters. It gets `first` bytes, and then `stride` at a time. */
static char *digest_of(const char *text, size_t first, size_t stride, size_t patience)
{
    struct digest digest = {0};
    struct parser parser;
    options.patience = patience;
    parser_start(&parser, &options, digest_add, &digest);
    size_t length = strlen(text);
    for (size_t cut = first; cut <= length; cut += stride) {
        size_t whole = cut;
        while ((text[whole] & 0xC0) == 0x80)
            whole--;
        parser_read(&parser, text, whole, NOT_ENDED);
    }
    parser_read(&parser, text, length, ending);
    buffer_add_text(&digest.line, parser.has_broken_call ? "(broken)" : "");
    parser_free(&parser);
    return digest_end(&digest);
}

static void check_with(size_t patience, const char *written, const char *expected)
{
    char *text = with_quotes(written);
    size_t length = strlen(text);
    for (size_t cut = 0; cut <= length + 2; cut++) {
        char *digest = cut > length + 1 ? digest_of(text, 0, 1, patience) : digest_of(text, cut, length + 1, patience);
        if (strcmp(digest, expected) != 0)
            fail_msg("%s\ncut at %zu with patience %zu gives\n%s\nand not\n%s", text, cut, patience, digest, expected);
        free(digest);
    }
    free(text);
}

static void check(const char *written, const char *expected)
{
    check_with(0, written, expected);
    check_with(SIZE_MAX, written, expected);
}

static void check_around(const char *before, const char *middle, const char *after, const char *expected)
{
    char *text = repeated(before, middle, 1, after);
    check(text, expected);
    free(text);
}

/* Where a call goes wrong before any of it was sent. */
static void check_stays_text(const char *written)
{
    char *expected = repeated("(text)", written, 1, "");
    check_with(SIZE_MAX, written, expected);
    free(expected);
}

/* ---- Reasoning ---- */

static void reasoning_is_split_from_the_answer(void **state)
{
    (void)state;
    check("<think>\nÉté < 1 €.\n\nSo.\n</think>\n\nYes 😀\n", "(reasoning)Été < 1 €.\n\nSo.(text)Yes 😀\n");
    check("\n<think>\n\n</think>\n\nYes", "(text)Yes");
    check("<think>Never closed </thi", "(reasoning)Never closed </thi");
    check(" No <think>tag</think> counts later", "(text) No <think>tag</think> counts later");
    check("<think>a</think><think>b</think>", "(reasoning)a(text)<think>b</think>");
    check("<thin", "(text)<thin");
}

static void reasoning_may_open_in_the_prompt(void **state)
{
    (void)state;
    options.reasoning = REASONING_OPEN;
    check("Hm.\n</think>\n\nYes", "(reasoning)Hm.(text)Yes");
    check("<think>\nHm.</think>Yes", "(reasoning)Hm.(text)Yes");
    options.is_continuation = true;
    check(" and so.\n</think>\n\nYes", "(reasoning) and so.(text)Yes");
}

static void without_reasoning_or_tools_all_is_text(void **state)
{
    (void)state;
    options.reasoning = REASONING_NONE;
    check_stays_text(" <think>a</think>\n" HERMES_BERN " \n");
}

/* ---- Every family ---- */

static void calls_are_found(void **state)
{
    (void)state;
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        options.format = &call_formats[family->format];
        check(family->bern, BERN);
        check_around("\n", family->bern_and_time, "\n", BERN TIME);
        check_around("<think>\nHm.\n</think>\n\n", family->bern_and_time, "", "(reasoning)Hm." BERN TIME);
        check_around("", family->bern, "\n\nVoilà.", BERN "(text)Voilà.");
        if (family->format != FORMAT_BARE)
            check_around("Let me see.\n\n", family->bern, "", "(text)Let me see." BERN);
        check_stays_text(" If a < b, [then] {so} é \n");
    }
}

static void calls_in_unclosed_reasoning_count(void **state)
{
    (void)state;
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        options.format = &call_formats[family->format];
        options.reasoning = REASONING_POSSIBLE;
        check_around("<think>\n", family->bern, "", BERN);
        options.reasoning = REASONING_OPEN;
        if (family->format != FORMAT_BARE)
            check_around("I need both.\n", family->bern_and_time, "\n", "(reasoning)I need both." BERN TIME);
    }
}

static void calls_in_closed_reasoning_are_thoughts(void **state)
{
    (void)state;
    options.reasoning = REASONING_OPEN;
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        options.format = &call_formats[family->format];
        for (int length = 1; length <= (int)strlen(family->bern); length++) { /* whole, or only begun */
            char text[512], expected[512];
            snprintf(text, sizeof text, "%.*s?</think>%s", length, family->bern, family->bern);
            snprintf(expected, sizeof expected, "(reasoning)%.*s?" BERN, length, family->bern);
            check_with(0, text, expected);
        }
    }
}

static void reasoning_that_is_cut_short_makes_no_call(void **state)
{
    (void)state;
    options.reasoning = REASONING_OPEN;
    options.format = &call_formats[FORMAT_HERMES];
    ending = CUT_SHORT;
    check("Say " HERMES_BERN " or", "(reasoning)Say " HERMES_BERN " or");
}

static void reading_can_end_at_the_first_call(void **state)
{
    (void)state;
    options.one_call_at_most = true;
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        options.format = &call_formats[family->format];
        check_around("", family->bern_and_time, "More.", BERN);
    }
}

static void a_call_that_is_cut_short_is_the_start_of_the_whole_one(void **state)
{
    (void)state;
    ending = CUT_SHORT;
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        options.format = &call_formats[family->format];
        char *text = with_quotes(family->bern);
        for (size_t length = strstr(text, "ern") - text, cut = strlen(text); cut >= length; cut--) {
            text[cut] = '\0';
            char *digest = digest_of(text, 0, 1, SIZE_MAX), *broken = strstr(digest, "(broken)");
            assert_true(broken || strcmp(digest, BERN) == 0);
            assert_memory_equal(digest, BERN, broken ? (size_t)(broken - digest) : sizeof BERN);
            assert_non_null(strstr(digest, "`city`"));
            free(digest);
        }
        free(text);
    }
}

static void arguments_are_sent_as_they_come(void **state)
{
    (void)state;
    ending = NOT_ENDED;
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        options.format = &call_formats[family->format];
        char *start = strndup(family->bern, strstr(family->bern, "rn") - family->bern);
        check_with(0, start, "(call)weather(with){`city`: `Be");
        check_with(SIZE_MAX, start, "");
        free(start);
    }
}

/* ---- Arguments in JSON ---- */

static void markers_in_strings_are_text(void **state)
{
    (void)state;
    options.format = &call_formats[FORMAT_HERMES];
    check(HERMES("{`city`: `}</tool_call></think>\\`\\u00e9\\ud83d\\ude00東`}"),
          "(call)weather(with){`city`: `}</tool_call></think>\\`\\u00e9\\ud83d\\ude00東`}");
}

static void loose_json_comes_out_strict(void **state)
{
    (void)state;
    options.format = &call_formats[FORMAT_HERMES];
    check(HERMES("{'a': [True, False, None,], 'b': 'it\\'s `so`',}"),
          "(call)weather(with){`a`: [true, false, null], `b`: `it's \\`so\\``}");
    check(HERMES("{`a`: `one\ntwo\x01 \\d \\ud83d!`}"),
          "(call)weather(with){`a`: `one\\ntwo\\u0001 \\\\d \\\\ud83d!`}");
    check(HERMES("{ `a` : -1.50e3 , `b`:123456789012345678901234567890\n}"),
          "(call)weather(with){`a`: -1.50e3, `b`: 123456789012345678901234567890}");
    check(HERMES("`{\\`city\\`: \\`Bern\\`, \\`days\\`: 2}`"), BERN);
}

static void envelopes_may_be_loose_too(void **state)
{
    (void)state;
    options.format = &call_formats[FORMAT_HERMES];
    check("<tool_call>{`arguments`: {`city`: `Bern`, `days`: 2}, `name`: `weather`}</tool_call>", BERN);
    check("<tool_call>{`name`: `time`}</tool_call>", TIME);
    check("<tool_call>{`name`: `time`, `arguments`: {}\n</tool_call>", TIME);
    check("<tool_call>{`name`: `time`, `arguments`: {}", TIME);
    check("The <tool_call> tag:\n" HERMES_BERN, "(text)The <tool_call> tag:" BERN);
}

static void a_zero_byte_does_not_end_a_name(void **state)
{
    (void)state;
    static const char text[] = "[TOOL_CALLS]time\0out[ARGS]{}";
    struct digest digest = {0};
    struct parser parser;
    options.format = &call_formats[FORMAT_MISTRAL];
    parser_start(&parser, &options, digest_add, &digest);
    parser_read(&parser, text, sizeof text - 1, ENDED);
    assert_int_equal(parser.n_calls, 0);
    parser_free(&parser);
    free(digest_end(&digest));
}

static void what_is_no_call_stays_text(void **state)
{
    (void)state;
    options.format = &call_formats[FORMAT_HERMES];
    check_stays_text("<tool_call>{`name`: `unknown`, `arguments`: {}}</tool_call>");
    check_stays_text("Try " HERMES("{`city`: Bern}") " then");
    check_stays_text(HERMES("[1]"));
    check_stays_text("<tool_call>{`name`: `weather`, `arguments`: {`city");
    options.format = &call_formats[FORMAT_BARE];
    check_stays_text("{`name`: `Bob`, `age`: 3}");
    check_stays_text("{`name`: `time`}");
    check_stays_text("Like {`name`: `time`, `parameters`: {}}");
}

static void a_call_that_breaks_after_it_was_sent_loses_nothing(void **state)
{
    (void)state;
    options.format = &call_formats[FORMAT_HERMES];
    check_with(0, HERMES("{`city`: Bern}"), "(call)weather(with){`city`: (text)Bern}}\n</tool_call>(broken)");
}

/* ---- Arguments in tags ---- */

static void the_schema_gives_each_value_its_type(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {PARAMETER("city", "12"), "`city`: `12`"},
        {PARAMETER("city", " a\n\t`b` <c> é\n"), "`city`: ` a\\n\\t\\`b\\` <c> é\\n`"},
        {PARAMETER("city", ""), "`city`: ``"},
        {"<parameter=days>12</parameter>", "`days`: 12"},
        {PARAMETER("days", "a few"), "`days`: `a few`"},
        {PARAMETER("hourly", "True"), "`hourly`: true"},
        {PARAMETER("at", "{'x': [1, None]}"), "`at`: {`x`: [1, null]}"},
        {PARAMETER("zip", "3000"), "`zip`: `3000`"},
        {PARAMETER("zip", "None"), "`zip`: null"},
        {PARAMETER("unit", "1"), "`unit`: `1`"},
        {PARAMETER("size", "1.5") PARAMETER("loop", "1"), "`size`: 1.5, `loop`: 1"},
        {PARAMETER("size", "big"), "`size`: `big`"},
        {PARAMETER("other", "[1]"), "`other`: [1]"},
        {PARAMETER("other", "007"), "`other`: `007`"},
    };
    options.format = &call_formats[FORMAT_QWEN_XML];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *expected = repeated("(call)weather(with){", cases[i][1], 1, "}");
        check_around("<tool_call>\n<function=weather>\n", cases[i][0], "</function>\n</tool_call>", expected);
        free(expected);
    }
    check("<function=odd>\n" PARAMETER("a", "1"), "(call)odd(with){`a`: 1}");
}

static void cdata_holds_anything(void **state)
{
    (void)state;
    options.format = &call_formats[FORMAT_MINICPM];
    check("<function name=`weather`><param name=`city`><![CDATA[a</param>\n]]>&]]></param></function>",
          "(call)weather(with){`city`: `a</param>\\n]]>&`}");
}

/* ---- Any text ---- */

/* Two calls in which a few stretches are dropped, or replaced with markers and with what JSON makes much of. */
static char *damaged(unsigned *seed, const struct family *family)
{
    static const char *const scraps[] = {"",  "<think>", "</think>", "`", "'",  "\\", "\\u",
                                         "{", "}",       "[",        ",", "\n", "é"};
    struct buffer text = {0};
    buffer_add_text(&text, rand_r(seed) % 4 ? "" : "<think>");
    for (const char *at = family->bern_and_time; *at; at++) {
        if (rand_r(seed) % 64 == 0) {
            buffer_add_text(&text, scraps[rand_r(seed) % COUNT_OF(scraps)]);
            at += strnlen(at + 1, rand_r(seed) % 3);
        }
        buffer_add(&text, at, 1);
    }
    buffer_add(&text, "", 1);
    char *quoted = with_quotes(text.bytes);
    free(text.bytes);
    return quoted;
}

/* Returns how many calls there are. */
static size_t check_arguments(const char *digest)
{
    size_t count = 0;
    char *line = with_quotes(digest);
    for (const char *call = line; !strstr(line, "(broken)") && (call = strstr(call, "(call)")); count++) {
        assert_non_null(call = strstr(call, "(with)"));
        json_t *arguments = json_loads(call + strlen("(with)"), JSON_DISABLE_EOF_CHECK, NULL);
        if (!json_is_object(arguments))
            fail_msg("%s", line);
        json_decref(arguments);
    }
    free(line);
    return count;
}

static void damaged_calls_give_whole_arguments_however_they_are_cut(void **state)
{
    (void)state;
    unsigned seed = 1;
    size_t n_calls = 0;
    for (int round = 0; round < 20000; round++) {
        const struct family *family = &families[round % COUNT_OF(families)];
        options.format = &call_formats[family->format];
        ending = rand_r(&seed) % 4 ? ENDED : CUT_SHORT;
        size_t patience = rand_r(&seed) % 2 ? (size_t)rand_r(&seed) % 16 : SIZE_MAX;
        char *text = damaged(&seed, family), *whole = digest_of(text, SIZE_MAX, 1, patience);
        char *in_pieces = digest_of(text, 0, 1 + rand_r(&seed) % 4, patience);
        if (strcmp(whole, in_pieces) != 0)
            fail_msg("%s\ngives\n%s\nand in pieces\n%s", text, whole, in_pieces);
        n_calls += check_arguments(whole);
        free(text), free(whole), free(in_pieces);
    }
    assert_true(n_calls > 5000);
}

/* Read a byte at a time, these would take hours if any of them were read again for each piece or each marker. */
static void long_replies_are_read_once(void **state)
{
    (void)state;
    enum { COUNT = 20000 };
    static const struct {
        int format;
        const char *head, *middle, *tail, *digest_head, *digest_middle, *digest_tail;
    } cases[] = {
        {FORMAT_HERMES, "a", "          ", "b", "(text)a", NULL, "b"},
        {FORMAT_HERMES, "", "<tool_call>{`id`:['", "", "(text)", NULL, ""},
        {FORMAT_HERMES, "<think>", HERMES_BERN, "</think>", "(reasoning)", NULL, ""},
        {FORMAT_HERMES, "<think>", HERMES_BERN, "", "", BERN, ""},
        {FORMAT_QWEN_XML, "", "<function=time><parameter=a>", "", "(text)", NULL, ""},
        {FORMAT_MISTRAL, "[TOOL_CALLS]time[ARGS]{`a`: `", "0123456789", "`}", "(call)time(with){`a`: `", NULL, "`}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        options.format = &call_formats[cases[i].format];
        const char *middle = cases[i].digest_middle ? cases[i].digest_middle : cases[i].middle;
        char *written = repeated(cases[i].head, cases[i].middle, COUNT, cases[i].tail), *text = with_quotes(written);
        char *expected = repeated(cases[i].digest_head, middle, COUNT, cases[i].digest_tail);
        char *digest = digest_of(text, 0, 1, SIZE_MAX);
        if (strcmp(digest, expected) != 0)
            fail_msg("case %zu gives %.200s", i, digest);
        free(written), free(text), free(expected), free(digest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(reasoning_is_split_from_the_answer, reset),
        cmocka_unit_test_setup(reasoning_may_open_in_the_prompt, reset),
        cmocka_unit_test_setup(without_reasoning_or_tools_all_is_text, reset),
        cmocka_unit_test_setup(calls_are_found, reset),
        cmocka_unit_test_setup(calls_in_unclosed_reasoning_count, reset),
        cmocka_unit_test_setup(calls_in_closed_reasoning_are_thoughts, reset),
        cmocka_unit_test_setup(reasoning_that_is_cut_short_makes_no_call, reset),
        cmocka_unit_test_setup(reading_can_end_at_the_first_call, reset),
        cmocka_unit_test_setup(a_call_that_is_cut_short_is_the_start_of_the_whole_one, reset),
        cmocka_unit_test_setup(arguments_are_sent_as_they_come, reset),
        cmocka_unit_test_setup(markers_in_strings_are_text, reset),
        cmocka_unit_test_setup(loose_json_comes_out_strict, reset),
        cmocka_unit_test_setup(envelopes_may_be_loose_too, reset),
        cmocka_unit_test_setup(a_zero_byte_does_not_end_a_name, reset),
        cmocka_unit_test_setup(what_is_no_call_stays_text, reset),
        cmocka_unit_test_setup(a_call_that_breaks_after_it_was_sent_loses_nothing, reset),
        cmocka_unit_test_setup(the_schema_gives_each_value_its_type, reset),
        cmocka_unit_test_setup(cdata_holds_anything, reset),
        cmocka_unit_test_setup(damaged_calls_give_whole_arguments_however_they_are_cut, reset),
        cmocka_unit_test_setup(long_replies_are_read_once, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
