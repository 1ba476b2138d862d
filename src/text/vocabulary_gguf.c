/* The vocabulary in a GGUF file's metadata. */
#include "base/error.h"
#include "text/vocabulary.h"

enum { GGUF_NORMAL = 1, GGUF_UNKNOWN, GGUF_CONTROL, GGUF_USER_DEFINED, GGUF_UNUSED, GGUF_BYTE };

static enum token_kind kind_of(double type)
{
    if (type == GGUF_NORMAL || type == GGUF_BYTE)
        return TOKEN_NORMAL;
    if (type == GGUF_CONTROL || type == GGUF_UNKNOWN)
        return TOKEN_CONTROL;
    return type == GGUF_USER_DEFINED ? TOKEN_ADDED : TOKEN_UNUSED;
}

static ingot_status read_tokens(struct arena *arena, const struct gguf *gguf, struct vocabulary *vocabulary,
                                ingot_error *err)
{
    struct span *texts;
    double *types;
    uint32_t count, n_types;
    TRY(gguf_strings(arena, gguf, "tokenizer.ggml.tokens", &texts, &count, err));
    TRY(gguf_numbers(arena, gguf, "tokenizer.ggml.token_type", &types, &n_types, err));
    if (count == 0 || (n_types != 0 && n_types != count))
        return FAIL(err, INGOT_BAD_FILE, "%s has %u tokens and %u token types", vocabulary->path, count, n_types);
    if (!(vocabulary->tokens = arena_alloc(arena, count, sizeof *vocabulary->tokens)))
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < count; i++)
        vocabulary->tokens[i] = (struct token){.text = texts[i], .kind = n_types ? kind_of(types[i]) : TOKEN_NORMAL};
    vocabulary->n_tokens = count;
    return INGOT_OK;
}

static ingot_status read_merges(struct arena *arena, const struct gguf *gguf, struct vocabulary *vocabulary,
                                ingot_error *err)
{
    struct span *lines;
    TRY(gguf_strings(arena, gguf, "tokenizer.ggml.merges", &lines, &vocabulary->n_merges, err));
    if (!(vocabulary->merges = arena_alloc(arena, vocabulary->n_merges, sizeof *vocabulary->merges)))
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < vocabulary->n_merges; i++)
        vocabulary->merges[i] = merge_of_line(lines[i]);
    return INGOT_OK;
}

/* A float's bits, turned so that a higher score is a lower number, and equal scores stay equal. */
static uint32_t rank_of_score(double score)
{
    float single = (float)score + 0.0F; /* -0 becomes 0 */
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return MAX(single < 0 ? bits : INT32_MAX - bits, 1);
}

/* A converter that has only tokenizer.json gives every token the same score. SentencePiece numbers its tokens from the
 * best down, so their ids then serve. */
static ingot_status read_ranks(struct arena *arena, const struct gguf *gguf, struct vocabulary *vocabulary,
                               ingot_error *err)
{
    double *scores;
    uint32_t count;
    TRY(gguf_numbers(arena, gguf, "tokenizer.ggml.scores", &scores, &count, err));
    if (count != 0 && count != vocabulary->n_tokens)
        return FAIL(err, INGOT_BAD_FILE, "%s has %u tokens and %u scores", vocabulary->path, vocabulary->n_tokens,
                    count);
    if (!(vocabulary->ranks = arena_alloc(arena, vocabulary->n_tokens, sizeof *vocabulary->ranks)))
        return FAIL_NO_MEMORY(err);
    bool scores_differ = false;
    for (uint32_t i = 1; i < count; i++)
        scores_differ |= scores[i] != scores[0];
    for (uint32_t i = 0; i < vocabulary->n_tokens; i++)
        vocabulary->ranks[i] = scores_differ ? rank_of_score(scores[i]) : i + 1;
    return INGOT_OK;
}

static ingot_status read_sentencepiece(struct arena *arena, const struct gguf *gguf, struct vocabulary *vocabulary,
                                       ingot_error *err)
{
    bool has_prefix = true;
    TRY(settings_flag(&gguf->metadata, "tokenizer.ggml.add_space_prefix", &has_prefix, err));
    if (json_is_true(settings_get(&gguf->metadata, "tokenizer.ggml.remove_extra_whitespaces")))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: tokenizer.ggml.remove_extra_whitespaces is not supported",
                    vocabulary->path);
    vocabulary->alphabet = ALPHABET_SENTENCEPIECE;
    vocabulary->normalizer =
        (struct normalizer){.marks_spaces = true, .prefix = has_prefix ? PREFIX_ALWAYS : PREFIX_NEVER};
    vocabulary->add_bos = true;
    TRY(read_tokens(arena, gguf, vocabulary, err));
    return read_ranks(arena, gguf, vocabulary, err);
}

static ingot_status read_byte_level(struct arena *arena, const struct gguf *gguf, struct vocabulary *vocabulary,
                                    ingot_error *err)
{
    const char *path = vocabulary->path, *family = NULL;
    TRY(settings_text(&gguf->metadata, "tokenizer.ggml.pre", &family, err));
    if (!family)
        return FAIL(err, INGOT_UNSUPPORTED,
                    "%s does not name its pre-tokeniser in tokenizer.ggml.pre; convert it again", path);
    if (!(vocabulary->family = text_family_named(family)))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: pre-tokeniser \"%s\" is not supported", path, family);
    if (json_is_true(settings_get(&gguf->metadata, "tokenizer.ggml.add_space_prefix")))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: tokenizer.ggml.add_space_prefix is not supported", path);
    vocabulary->ignore_merges = vocabulary->family->ignore_merges;
    vocabulary->normalizer.compose = vocabulary->family->compose;
    vocabulary->add_bos = vocabulary->family->add_bos;
    TRY(read_tokens(arena, gguf, vocabulary, err));
    return read_merges(arena, gguf, vocabulary, err);
}

static ingot_status read_roles(const struct settings *metadata, struct vocabulary *vocabulary, ingot_error *err)
{
    static const char *const end_keys[] = {"tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id",
                                           "tokenizer.ggml.eom_token_id"};
    uint32_t last = vocabulary->n_tokens - 1;
    for (size_t i = 0; i < COUNT_OF(end_keys); i++) {
        uint32_t end = NO_TOKEN;
        TRY(settings_whole(metadata, end_keys[i], 0, last, &end, err));
        if (end != NO_TOKEN)
            vocabulary->tokens[end].is_end = true;
    }
    TRY(settings_whole(metadata, "tokenizer.ggml.bos_token_id", 0, last, &vocabulary->bos, err));
    return settings_flag(metadata, "tokenizer.ggml.add_bos_token", &vocabulary->add_bos, err);
}

static ingot_status read_chat_settings(struct arena *arena, const struct settings *metadata,
                                       struct vocabulary *vocabulary, ingot_error *err)
{
    struct chat_settings *chat = &vocabulary->chat;
    const struct {
        const char *key, **text;
    } roles[] = {
        {"tokenizer.ggml.bos_token_id", &chat->bos_token},
        {"tokenizer.ggml.eos_token_id", &chat->eos_token},
        {"tokenizer.ggml.unknown_token_id", &chat->unk_token},
        {"tokenizer.ggml.padding_token_id", &chat->pad_token},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        uint64_t id;
        if (!whole_of_json(settings_get(metadata, roles[i].key), vocabulary->n_tokens - 1, &id))
            continue; /* old files write -1 for "none" */
        struct span text = vocabulary->tokens[id].text;
        if (!(*roles[i].text = arena_format(arena, "%.*s", (int)MIN(text.length, MAX_TOKEN_BYTES), text.bytes)))
            return FAIL_NO_MEMORY(err);
    }
    TRY(settings_text(metadata, "tokenizer.chat_template", &chat->template_source, err));
    return settings_text(metadata, "tokenizer.chat_template.tool_use", &chat->tool_template_source, err);
}

ingot_status vocabulary_from_gguf(struct arena *arena, const struct gguf *gguf, struct vocabulary *vocabulary,
                                  ingot_error *err)
{
    const struct settings *metadata = &gguf->metadata;
    const char *path = metadata->path, *model = "none";
    *vocabulary = (struct vocabulary){.path = path, .bos = NO_TOKEN};
    TRY(settings_text(metadata, "tokenizer.ggml.model", &model, err));
    if (strcmp(model, "none") == 0 || strcmp(model, "no_vocab") == 0)
        return INGOT_OK;
    if (strcmp(model, "gpt2") == 0)
        TRY(read_byte_level(arena, gguf, vocabulary, err));
    else if (strcmp(model, "llama") == 0)
        TRY(read_sentencepiece(arena, gguf, vocabulary, err));
    else
        return FAIL(err, INGOT_UNSUPPORTED, "%s: tokeniser \"%s\" is not supported; Ingot reads BPE", path, model);
    TRY(read_roles(metadata, vocabulary, err));
    return read_chat_settings(arena, metadata, vocabulary, err);
}
