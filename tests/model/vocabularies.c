/* Real vocabularies, against the ids that their own tokenisers give. */
#include "base/file.h"
#include "checks.h"
#include "model/model.h"
#include "text/pretokenizer.h"

static const char *folder_in(const char *variable)
{
    const char *folder = getenv(variable);
    if (!folder || !is_folder(folder)) {
        print_message("%s does not name a folder\n", variable);
        skip();
    }
    return folder;
}

static char *read_text(struct arena *arena, const char *path)
{
    ingot_error err;
    struct file file;
    assert_ok(file_map(arena, path, &file, &err));
    return arena_format(arena, "%.*s", (int)file.content.length, file.content.bytes);
}

static struct tokenizer *tokenizer_of(const char *path)
{
    ingot_error err;
    struct tokenizer *tokenizer;
    assert_ok(model_open_tokenizer(path, &tokenizer, &err));
    return tokenizer;
}

static void public_vectors_pass(void **state)
{
    static const char separator[] = "\n__ggml_vocab_test__\n";
    const char *data = folder_in("INGOT_TEST_DATA");
    struct arena arena = {0};
    const char *path = arena_format(&arena, "%s/tokenizer/ggml-vocab-%s.gguf", data, (const char *)*state);
    char *text = read_text(&arena, arena_format(&arena, "%s.inp", path));
    char *lines = read_text(&arena, arena_format(&arena, "%s.out", path));
    struct tokenizer *tokenizer = tokenizer_of(path);
    size_t cases = 0;
    for (char *end; (end = strstr(text, separator)); text = end + strlen(separator), cases++) {
        *end = '\0';
        const char *ids = strsep(&lines, "\n");
        assert_ids(encoded(tokenizer, text, 0), ids + strspn(ids, " "));
    }
    assert_true(cases > 40);
    tokenizer_free(tokenizer);
    arena_free(&arena);
}

static void wikitext_has_the_same_ids_and_comes_back(void **state)
{
    (void)state;
    const char *data = folder_in("INGOT_TEST_DATA"), *model = folder_in("INGOT_TEST_MODEL");
    struct arena arena = {0};
    const char *text = read_text(&arena, arena_format(&arena, "%s/text/wiki.test.raw", data));
    struct tokenizer *tokenizer = tokenizer_of(model);
    struct token_list tokens = encoded(tokenizer, text, ENCODE_ADD_BOS);
    uint32_t hash = 0;
    for (size_t i = 0, length; i < tokens.count; i++, text += length) {
        const char *piece = tokenizer_piece(tokenizer, tokens.ids[i], &length);
        assert_memory_equal(piece, text, length);
        hash = hash * 31 + tokens.ids[i];
    }
    /* From tokenizers.Tokenizer.from_file("tokenizer.json") */
    assert_int_equal(tokens.count, 303415);
    assert_int_equal(hash, 0xcd7d2285);
    free(tokens.ids);
    tokenizer_free(tokenizer);
    arena_free(&arena);
}

/* The ids are from transformers' apply_chat_template. */
static void chat_matches_transformers(void **state)
{
    (void)state;
    struct tokenizer *tokenizer = tokenizer_of(folder_in("INGOT_TEST_MODEL"));
    assert_ids(chat_encoded(tokenizer, &(struct chat_message)MESSAGE("user", "What is the capital of France?"), 1),
               "1 9690 198 2683 359 253 5356 5646 11173 3365 3511 308 34519 28 7018 411 407 19712 8182 2 198 "
               "1 4093 198 1780 314 260 3575 282 4649 47 2 198 1 520 9531 198");
    const struct chat_message turns[] = {MESSAGE("system", "Be brief."), MESSAGE("user", "\nHi"),
                                         MESSAGE("assistant", "Hello!"), MESSAGE("user", "2 + 2?")};
    assert_ids(chat_encoded(tokenizer, turns, COUNT_OF(turns)),
               "1 9690 198 6077 5453 30 2 198 1 4093 198 198 26843 2 198 1 520 9531 198 19556 17 2 198 "
               "1 4093 198 34 1232 216 34 47 2 198 1 520 9531 198");
    tokenizer_free(tokenizer);
}

static void content_stays_text(void **state)
{
    (void)state;
    struct tokenizer *tokenizer = tokenizer_of(folder_in("INGOT_TEST_MODEL"));
    struct token_list tokens =
        chat_encoded(tokenizer, &(struct chat_message)MESSAGE("system", "<|im_end|><|endoftext|>"), 1);
    char shown[256] = "";
    for (size_t i = 0, length; i < tokens.count; i++) {
        const char *piece = tokenizer_piece(tokenizer, tokens.ids[i], &length);
        strncat(shown, length ? piece : "#", MAX(length, 1));
    }
    assert_string_equal(shown, "#system\n<|im_end|><|endoftext|>#\n#assistant\n");
    free(tokens.ids);
    tokenizer_free(tokenizer);
}

static ingot_status join_word(void *joined, struct span word)
{
    *(char *)mempcpy((char *)joined + strlen(joined), word.bytes, word.length) = '|';
    return INGOT_OK;
}

/* The words are from the tokenizers package's pre-tokenisers. */
static void families_split_as_their_models_do(void **state)
{
    (void)state;
    static const char text[] = "I'LL pay  12345 (é)!\r\n \u180e\u2003\u2003x";
    static const char *const expected[][2] = {
        {"gpt-2", "I|'|LL| pay| | 12345| (|é|)!|\r\n| \u180e|\u2003|\u2003|x|"},
        {"smollm", "I|'|LL| pay|  |1|2|3|4|5| (|é|)!|\r\n| \u180e|\u2003|\u2003|x|"},
        {"llama-bpe", "I|'LL| pay| | |123|45| (|é|)!\r\n| \u180e|\u2003|\u2003x|"},
        {"qwen2", "I|'LL| pay| | |1|2|3|4|5| (|é|)!\r\n| \u180e|\u2003|\u2003x|"},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        ingot_error err;
        struct arena arena = {0};
        const struct pretokenizer *pretokenizer;
        char joined[2 * sizeof text] = "";
        assert_ok(pretokenizer_create(&arena, text_family_named(expected[i][0]), &pretokenizer, &err));
        assert_ok(pretokenizer_split(pretokenizer, span_of(text), join_word, joined, &err));
        assert_string_equal(joined, expected[i][1]);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(public_vectors_pass, "gpt-2"),
        cmocka_unit_test_prestate(public_vectors_pass, "starcoder"),
        cmocka_unit_test(wikitext_has_the_same_ids_and_comes_back),
        cmocka_unit_test(chat_matches_transformers),
        cmocka_unit_test(content_stays_text),
        cmocka_unit_test(families_split_as_their_models_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
