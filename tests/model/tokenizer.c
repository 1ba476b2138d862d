/* The tokeniser's rules, on the fixture's vocabulary:
 * 0 <s>, 1 <|im_start|>, 2 <|im_end|>, 3 a, 4 b, 5 space, 6 newline, 7 ab, 8 aa, 9 " ab", 10 ba (which no merge
 * makes), 11 and 12 the bytes of é, 13 e, 14 <x>, 15 <x>y. Any other byte has no token. */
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
    write_json("config.json", "{`eos_token_id`: 5}");
    const struct tokenizer *tokenizer = from_json(NULL);
    assert_adds_bos_once(tokenizer);
    for (uint32_t token = 0; token < 16; token++)
        assert_int_equal(tokenizer_is_end(tokenizer, token), (token >= 2 && token <= 5) || token == 14);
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

static void other_tokenizers_are_refused_by_name(void **state)
{
    (void)state;
    static const struct {
        const char *change;
        ingot_status status;
        const char *words;
    } cases[] = {
        {"{`model`: {`type`: `Unigram`}}", INGOT_UNSUPPORTED, "Unigram"},
        {"{`model`: {`byte_fallback`: true}}", INGOT_UNSUPPORTED, "SentencePiece"},
        {"{`model`: {`end_of_word_suffix`: `</w>`}}", INGOT_UNSUPPORTED, "end_of_word_suffix"},
        {"{`normalizer`: {`type`: `Sequence`, `normalizers`: [{`type`: `NFKC`}]}}", INGOT_UNSUPPORTED, "NFKC"},
        {"{`pre_tokenizer`: null}", INGOT_UNSUPPORTED, "no ByteLevel"},
        {"{`pre_tokenizer`: {`type`: `Metaspace`}}", INGOT_UNSUPPORTED, "Metaspace"},
        {"{`pre_tokenizer`: {`add_prefix_space`: true}}", INGOT_UNSUPPORTED, "add_prefix_space"},
        {"{`pre_tokenizer`: {`type`: `Sequence`, `pretokenizers`: [{`type`: `Split`, `behavior`: `Isolated`,"
         " `pattern`: {`Regex`: `x+`}}, {`type`: `ByteLevel`}]}}",
         INGOT_UNSUPPORTED, "\"x+\""},
        {"{`added_tokens`: [{`id`: 0, `content`: `<m>`, `lstrip`: true}]}", INGOT_UNSUPPORTED, "lstrip"},
        {"{`model`: {`vocab`: {`z`: 4000000000}}}", INGOT_BAD_FILE, "token \"z\""},
        {"{`model`: {`merges`: [`ab`]}}", INGOT_BAD_FILE, "merge \"ab"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ingot_error err;
        struct tokenizer *tokenizer;
        write_tokenizer(cases[i].change);
        assert_refused(model_open_tokenizer(FOLDER_PATH, &tokenizer, &err), cases[i].status, cases[i].words);
    }
}

/* Of the roles' names, only "e" (system, user) and "a" (assistant) have tokens. */
static void chat_follows_the_template(void **state)
{
    (void)state;
    static const struct {
        const char *template, *ids;
    } cases[] = {
        {"{{ '<|im_start|>system\\n' + text + '<|im_end|>' }}", "1 13 6 7 2 6 1 8 6"},
        {"{{ bos_token }}<|im_start|>system\n{{ text }}<|im_end|>", "0 1 13 6 7 2 6 1 8 6"},
        {"{{ '<|im_start|>system\\n' }}{{ '<|im_start|>system\\nb\\'b<|im_end|>\\n' }}",
         "1 13 6 4 4 2 6 1 13 6 7 2 6 1 8 6"},
        {"<|im_start|>system\nb<|im_end|>", "1 13 6 4 2 6 1 13 6 7 2 6 1 8 6"},
    };
    const struct chat_message message = MESSAGE("user", "ab");
    write_json("tokenizer_config.json",
               "{`bos_token`: `<s>`, `chat_template`: [{`name`: `default`, `template`: `[INST]`}]}");
    ingot_error err;
    struct token_list tokens = {0};
    assert_refused(chat_encode(from_json(NULL), &message, 1, &tokens, &err), INGOT_UNSUPPORTED, "not ChatML");
    assert_refused(chat_encode(from_json("{`added_tokens`: []}"), &message, 1, &tokens, &err), INGOT_UNSUPPORTED,
                   "no ChatML tokens");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_json("chat_template.jinja", cases[i].template);
        assert_ids(chat_encoded(from_json(NULL), &message, 1), cases[i].ids);
    }
    assert_refused(chat_encode(from_json(NULL), &(struct chat_message)MESSAGE("tool", ""), 1, &tokens, &err),
                   INGOT_BAD_ARGUMENT, "\"tool\"");
    assert_ids(tokens, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(both_formats_merge_and_match_alike),   FIXTURE_TEST(bos_and_ends_come_from_every_file),
        FIXTURE_TEST(families_ignore_merges_or_compose),    FIXTURE_TEST(a_megabyte_may_be_one_word),
        FIXTURE_TEST(other_tokenizers_are_refused_by_name), FIXTURE_TEST(chat_follows_the_template),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tokenizer_in(NULL);
    return failures;
}
