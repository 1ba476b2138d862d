/* The tokeniser's rules, on the fixture's vocabulary:
 * 0 <s>, 1 <|im_start|>, 2 <|im_end|>, 3 a, 4 b, 5 space, 6 newline, 7 ab, 8 aa, 9 " ab", 10 ba (which no merge
 * makes), 11 and 12 the bytes of é, 13 e, 14 <x>, 15 <x>y. Any other byte has no token. */
#include <sys/stat.h>

#include "fixture.h"

/* Stays open until the next call; a NULL path only closes it. */
static const struct tokenizer *tokenizer_in(const char *path)
{
    static struct tokenizer *tokenizer;
    ingot_error err;
    tokenizer_free(tokenizer);
    tokenizer = NULL;
    if (path)
        assert_ok(model_open_tokenizer(path, &tokenizer, &err));
    return tokenizer;
}

static const struct tokenizer *from_gguf(const char *change)
{
    write_gguf(change, NULL);
    return tokenizer_in(GGUF_PATH);
}

static const struct tokenizer *from_json(const char *change)
{
    write_tokenizer(change);
    return tokenizer_in(FOLDER_PATH);
}

static void both_formats_merge_and_match_alike(void **state)
{
    (void)state;
    for (int is_gguf = 0; is_gguf < 2; is_gguf++) {
        const struct tokenizer *tokenizer =
            is_gguf ? from_gguf("{`general.architecture`: `unknown`}") : from_json(NULL);
        assert_int_equal(tokenizer_size(tokenizer), 16);
        assert_ids(encoded(tokenizer, "", ENCODE_ADD_BOS), "");
        assert_ids(encoded(tokenizer, "aab ab\naaa ba", 0), "3 7 9 6 8 3 5 4 3");
        assert_ids(encoded(tokenizer, "a<x>y<x>é", 0), "3 15 14 11 12");
        assert_ids(encoded(tokenizer, "a<|im_start|><s>", ENCODE_PARSE_SPECIAL), "3 1 0");
        assert_ids(encoded(tokenizer, "<|im_start|><|im_end|>", 0), "3 13");

        static const char *const pieces[] = {[1] = "", [9] = " ab", [11] = "\xc3", [15] = "<x>y", [16] = ""};
        for (uint32_t token = 0; token < COUNT_OF(pieces); token++) {
            size_t length;
            const char *piece = tokenizer_piece(tokenizer, token, &length);
            assert_true(!pieces[token] ||
                        (length == strlen(pieces[token]) && memcmp(piece, pieces[token], length) == 0));
            assert_int_equal(tokenizer_is_end(tokenizer, token), token == 2);
        }
    }
}

static void assert_adds_bos_once(const struct tokenizer *tokenizer)
{
    uint32_t bos = 99;
    assert_true(tokenizer_bos(tokenizer, &bos) && bos == 0);
    assert_ids(encoded(tokenizer, "a", 0), "3");
    assert_ids(encoded(tokenizer, "a", ENCODE_ADD_BOS), "0 3");
    assert_ids(encoded(tokenizer, "<s>a", ENCODE_ADD_BOS | ENCODE_PARSE_SPECIAL), "0 3");
}

static void bos_and_ends_come_from_every_file(void **state)
{
    (void)state;
    assert_adds_bos_once(from_gguf("{`tokenizer.ggml.add_bos_token`: true}"));
    assert_adds_bos_once(from_gguf("{`tokenizer.ggml.pre`: `llama-bpe`}"));
    assert_true(tokenizer_is_end(from_gguf("{`tokenizer.ggml.eot_token_id`: 7}"), 7));
    assert_adds_bos_once(from_json("{`post_processor`: {`type`: `Sequence`, `processors`: [{`type`: `ByteLevel`},"
                                   " {`type`: `TemplateProcessing`, `single`: [{`SpecialToken`: {`id`: `<s>`}}]}]}}"));

    write_json("tokenizer_config.json",
               "\xef\xbb\xbf{`add_bos_token`: true, `bos_token`: {`content`: `<s>`}, `eos_token`: `<x>`,\r\n"
               " `model_max_length`: 1000000000000000019884624838656}");
    write_json("generation_config.json", "{`eos_token_id`: [3, 4]}");
    write_json("config.json", "{`eos_token_id`: 5, `text_config`: {`eos_token_id`: 6}}");
    const struct tokenizer *tokenizer = from_json(NULL);
    assert_adds_bos_once(tokenizer);
    assert_ids(encoded(tokenizer, "a<x>", 0), "3");
    for (uint32_t token = 0; token < 16; token++)
        assert_int_equal(tokenizer_is_end(tokenizer, token), (token >= 2 && token <= 6) || token == 14);
}

static void families_ignore_merges_or_compose(void **state)
{
    (void)state;
    assert_ids(encoded(from_gguf("{`tokenizer.ggml.pre`: `llama-bpe`}"), "ba", 0), "10");
    assert_ids(encoded(from_json("{`model`: {`ignore_merges`: true}}"), "ba", 0), "10");
    assert_ids(encoded(from_gguf("{`tokenizer.ggml.pre`: `qwen2`}"), "e\u0301", 0), "11 12");
    const struct tokenizer *tokenizer = from_json("{`normalizer`: {`type`: `NFC`}}");
    assert_ids(encoded(tokenizer, "e\u0301", 0), "11 12");

    ingot_error err;
    struct token_list tokens = {0};
    char marks[1024] = "<x>", *end = marks + strlen(marks);
    for (int i = 0; i < 257; i++)
        end = stpcpy(end, "\u0301");
    assert_refused(tokenizer_encode(tokenizer, marks, strlen(marks), 0, &tokens, &err), INGOT_BAD_ARGUMENT,
                   "256 combining marks");
    assert_refused(tokenizer_encode(tokenizer, "ab\xff", 3, 0, &tokens, &err), INGOT_BAD_ARGUMENT, "UTF-8 at byte 2");
    assert_ids(tokens, "");
}

static void a_megabyte_may_be_one_word(void **state)
{
    (void)state;
    static char text[(1 << 20) + 1];
    const struct tokenizer *tokenizer = from_gguf("{`tokenizer.ggml.pre`: `llama-bpe`}");
    for (int is_space = 0; is_space < 2; is_space++) {
        struct token_list tokens = encoded(tokenizer, memset(text, is_space ? ' ' : 'a', sizeof text - 1), 0);
        assert_int_equal(tokens.count, is_space ? 1 << 20 : 1 << 19);
        for (size_t i = 0; i < tokens.count; i++)
            assert_int_equal(tokens.ids[i], is_space ? 5 : 8);
        free(tokens.ids);
    }
}

#define METASPACE "`pre_tokenizer`: {`type`: `Metaspace`, `replacement`: `▁`"

static void other_tokenizers_are_refused_by_name(void **state)
{
    (void)state;
    static const struct {
        const char *change;
        ingot_status status;
        const char *words;
    } cases[] = {
        {"{`model`: {`type`: `Unigram`}}", INGOT_UNSUPPORTED, "Unigram"},
        {"{`model`: {`end_of_word_suffix`: `</w>`}}", INGOT_UNSUPPORTED, "end_of_word_suffix"},
        {"{`normalizer`: {`type`: `Sequence`, `normalizers`: [{`type`: `NFKC`}]}}", INGOT_UNSUPPORTED, "NFKC"},
        {"{`pre_tokenizer`: null}", INGOT_UNSUPPORTED, "no ByteLevel"},
        {"{`normalizer`: {`type`: `Prepend`, `prepend`: `▁`}}", INGOT_UNSUPPORTED, "Prepend"},
        {"{`normalizer`: {`type`: `Replace`, `pattern`: {`String`: `a`}, `content`: `▁`}}", INGOT_UNSUPPORTED,
         "Replace"},
        {"{`normalizer`: {`type`: `Replace`, `pattern`: {`String`: ` `}, `content`: `▁`}}", INGOT_UNSUPPORTED,
         "\"ByteLevel\" is not supported with SentencePiece"},
        {"{`pre_tokenizer`: {`type`: `Whitespace`}}", INGOT_UNSUPPORTED, "Whitespace"},
        {"{`pre_tokenizer`: {`type`: `Metaspace`, `replacement`: `_`}}", INGOT_UNSUPPORTED, "replacement \"_\""},
        {"{" METASPACE ", `prepend_scheme`: `last`}}", INGOT_UNSUPPORTED, "\"last\""},
        {"{" METASPACE "}}", INGOT_UNSUPPORTED, "without byte_fallback"},
        {"{" METASPACE "}, `model`: {`byte_fallback`: true}}", INGOT_UNSUPPORTED, "no token <0x00>"},
        {"{`pre_tokenizer`: {`add_prefix_space`: true}}", INGOT_UNSUPPORTED, "add_prefix_space"},
        {"{`pre_tokenizer`: {`type`: `Sequence`, `pretokenizers`: [{`type`: `Split`, `behavior`: `Isolated`,"
         " `pattern`: {`Regex`: `x+`}}, {`type`: `ByteLevel`}]}}",
         INGOT_UNSUPPORTED, "\"x+\""},
        {"{`added_tokens`: [{`id`: 0, `content`: `<m>`, `single_word`: true}]}", INGOT_UNSUPPORTED, "single_word"},
        {"{`model`: {`vocab`: {`z`: 4000000000}}}", INGOT_BAD_FILE, "token \"z\""},
        {"{`model`: {`merges`: [`ab`]}}", INGOT_BAD_FILE, "merge \"ab"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ingot_error err;
        struct tokenizer *tokenizer;
        write_tokenizer(cases[i].change);
        assert_refused(model_open_tokenizer(FOLDER_PATH, &tokenizer, &err), cases[i].status, cases[i].words);
    }
    write_gguf("{`tokenizer.ggml.model`: `bert`}", NULL);
    assert_open_refused(GGUF_PATH, INGOT_UNSUPPORTED, "tokeniser \"bert\"");
    write_gguf("{`tokenizer.ggml.model`: `llama`, `tokenizer.ggml.scores`: [0.5]}", NULL);
    assert_open_refused(GGUF_PATH, INGOT_BAD_FILE, "16 tokens and 1 scores");
}

static void a_folder_without_tokenizer_json_is_told_so(void **state)
{
    (void)state;
    static const char *const names[] = {"tekken.json", "vocab.json", "tokenizer.model"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ingot_error err;
        struct tokenizer *tokenizer;
        write_json(names[i], "{}");
        assert_refused(model_open_tokenizer(FOLDER_PATH, &tokenizer, &err), INGOT_UNSUPPORTED, names[i]);
    }
}

static struct token_list guarded_encoded(const struct tokenizer *tokenizer, const char *text,
                                         const struct text_range *guarded, size_t n_guarded)
{
    ingot_error err;
    struct token_list tokens = {0};
    assert_ok(tokenizer_encode_guarded(tokenizer, text, strlen(text), guarded, n_guarded, &tokens, &err));
    return tokens;
}

static void guards_keep_off_control_tokens_only(void **state)
{
    (void)state;
    static const char text[] = "<s><x><s>";
    static const struct {
        struct text_range guarded[2];
        const char *ids;
    } cases[] = {
        {{{1, 1}, {3, 6}}, "0 14 0"},
        {{{2, 3}, {9, 9}}, "14 0"},
        {{{0, 0}, {5, 7}}, "0 14"},
        {{{0, 1}, {8, 9}}, "14"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ids(guarded_encoded(from_gguf(NULL), text, cases[i].guarded, 2), cases[i].ids);

    /* Composing the first character takes a byte out, from under the guard. */
    const struct tokenizer *composing = from_json("{`normalizer`: {`type`: `NFC`}, `added_tokens`: [{`id`: 0, "
                                                  "`content`: `<s>`, `special`: true, `normalized`: true}]}");
    assert_ids(guarded_encoded(composing, "e\u0301<s><s>", &(struct text_range){5, 6}, 1), "11 12 0");
}

static void assert_templates(const struct tokenizer *tokenizer, const char *plain, const char *with_tools)
{
    const struct chat_settings *chat = tokenizer_chat_settings(tokenizer);
    assert_string_equal(chat->template_source ? chat->template_source : "none", plain);
    assert_string_equal(chat->tool_template_source ? chat->tool_template_source : "none", with_tools);
}

static void each_place_for_templates_hides_the_last(void **state)
{
    (void)state;
    assert_templates(from_gguf("{`tokenizer.chat_template`: `a`, `tokenizer.chat_template.tool_use`: `b`}"), "a", "b");
    assert_templates(from_json(NULL), "none", "none");
    write_json("chat_template.json", "{`chat_template`: `c`}");
    assert_templates(from_json(NULL), "c", "none");
    write_json("tokenizer_config.json", "{`chat_template`: `d`}");
    assert_templates(from_json(NULL), "d", "none");
    write_json("tokenizer_config.json", "{`chat_template`: [{`name`: `tool_use`, `template`: `f`},"
                                        " {`name`: `default`, `template`: `e`}, {`name`: `rag`, `template`: `x`}]}");
    assert_templates(from_json(NULL), "e", "f");
    write_json("chat_template.jinja", "g");
    assert_templates(from_json(NULL), "g", "none");
    assert_int_equal(mkdir("additional_chat_templates", 0700), 0);
    write_json("additional_chat_templates/tool_use.jinja", "h");
    assert_templates(from_json(NULL), "g", "h");
}

static void templates_are_told_the_special_tokens(void **state)
{
    (void)state;
    const struct chat_settings *chat =
        tokenizer_chat_settings(from_gguf("{`tokenizer.ggml.eos_token_id`: 2, `tokenizer.ggml.padding_token_id`: -1}"));
    assert_string_equal(chat->bos_token, "<s>");
    assert_string_equal(chat->eos_token, "<|im_end|>");
    assert_null(chat->pad_token);

    write_json("special_tokens_map.json", "{`eos_token`: {`content`: `<x>`}}");
    write_json("tokenizer_config.json", "{`eos_token`: `<s>`, `unk_token`: `a`}");
    chat = tokenizer_chat_settings(from_json(NULL));
    assert_string_equal(chat->eos_token, "<x>");
    assert_string_equal(chat->unk_token, "a");
    write_json("tokenizer_config.json", "{`eos_token`: `<s>`, `added_tokens_decoder`: {}}");
    assert_string_equal(tokenizer_chat_settings(from_json(NULL))->eos_token, "<s>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(both_formats_merge_and_match_alike),    FIXTURE_TEST(bos_and_ends_come_from_every_file),
        FIXTURE_TEST(families_ignore_merges_or_compose),     FIXTURE_TEST(a_megabyte_may_be_one_word),
        FIXTURE_TEST(other_tokenizers_are_refused_by_name),  FIXTURE_TEST(a_folder_without_tokenizer_json_is_told_so),
        FIXTURE_TEST(guards_keep_off_control_tokens_only),   FIXTURE_TEST(each_place_for_templates_hides_the_last),
        FIXTURE_TEST(templates_are_told_the_special_tokens),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tokenizer_in(NULL);
    return failures;
}
