/* Real vocabularies, against the ids that their own tokenisers give. */
#include <limits.h>

#include "base/file.h"
#include "checks.h"
#include "model/model.h"
#include "text/vocabulary.h"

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

static const char *public_folder(void)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tokenizer", folder_in("INGOT_TEST_DATA"));
    return path;
}

static void assert_vectors_pass(const char *vocabulary_folder, const char *name)
{
    static const char separator[] = "\n__ggml_vocab_test__\n";
    const char *vectors_folder = public_folder();
    struct arena arena = {0};
    char *text = read_text(&arena, arena_format(&arena, "%s/ggml-vocab-%s.gguf.inp", vectors_folder, name));
    char *lines = read_text(&arena, arena_format(&arena, "%s/ggml-vocab-%s.gguf.out", vectors_folder, name));
    struct tokenizer *tokenizer = tokenizer_of(arena_format(&arena, "%s/ggml-vocab-%s.gguf", vocabulary_folder, name));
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

static void public_vectors_pass(void **state)
{
    assert_vectors_pass(public_folder(), *state);
}

/* The public data lacks these vocabularies. llama.cpp's models folder has them. */
static void public_vectors_pass_with_larger_vocabularies(void **state)
{
    assert_vectors_pass(folder_in("INGOT_TEST_VOCABULARIES"), *state);
}

/* The marks shrink to spaces, and a space is put in front, before the control tokens are looked for. */
static void sentencepiece_keeps_guards_and_ends(void **state)
{
    (void)state;
    ingot_error err;
    struct arena arena = {0};
    struct gguf gguf;
    struct vocabulary vocabulary;
    struct tokenizer *tokenizer;
    assert_ok(gguf_open(&arena, arena_format(&arena, "%s/ggml-vocab-llama-spm.gguf", public_folder()), &gguf, &err));
    assert_ok(vocabulary_from_gguf(&arena, &gguf, &vocabulary, &err));
    vocabulary.tokens[2].is_normalized = true; /* as in the first tokenizer.json of Llama 2 */
    assert_ok(tokenizer_create(&vocabulary, &tokenizer, &err));

    static const char text[] = "▁▁a </s> </s>";
    struct token_list tokens = {0};
    assert_ok(tokenizer_encode_guarded(tokenizer, text, strlen(text), &(struct text_range){11, 12}, 1, &tokens, &err));
    assert_ids(tokens, "259 263 1533 29879 29958 2"); /* ▁▁ ▁a ▁</ s > </s> */
    assert_true(tokenizer_is_end(tokenizer, 2) && !tokenizer_is_end(tokenizer, 1));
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
        cmocka_unit_test_prestate(public_vectors_pass, "llama-spm"),
        cmocka_unit_test_prestate(public_vectors_pass_with_larger_vocabularies, "llama-bpe"),
        cmocka_unit_test_prestate(public_vectors_pass_with_larger_vocabularies, "qwen2"),
        cmocka_unit_test(sentencepiece_keeps_guards_and_ends),
        cmocka_unit_test(wikitext_has_the_same_ids_and_comes_back),
        cmocka_unit_test(families_split_as_their_models_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
