#include "text/tokenizer.h"

#include "base/characters.h"
#include "text/encoder.h"
#include "text/token_list.h"

enum { MAX_TEXT_MIB = 1024 };

struct tokenizer {
    struct arena arena;
    struct token *tokens; /* their text is plain bytes */
    uint32_t n_tokens, bos;
    bool add_bos;
    struct chat_settings chat;
    struct encoder encoder;
};

/* ---- Building ---- */

/* Files often name only one of a model's end tokens, or fail to mark these as special. */
static const struct {
    const char *text;
    bool is_end;
} turn_markers[] = {
    {"<|im_start|>", false}, {"<|im_end|>", true},
    {"<|endoftext|>", true}, {"<|eot_id|>", true},
    {"<|eom_id|>", true},    {"<|end_of_text|>", true},
    {"<|end|>", true},       {"<end_of_turn>", true},
    {"</s>", true},          {"<｜end▁of▁sentence｜>", true},
};

/* As a normal token, "</s>" is HTML. */
static void recognise_turn_marker(struct token *token)
{
    if (token->kind == TOKEN_NORMAL && !span_starts_with(token->text, "<|"))
        return;
    for (size_t i = 0; i < COUNT_OF(turn_markers); i++) {
        if (span_equal(token->text, span_of(turn_markers[i].text))) {
            token->kind = TOKEN_CONTROL;
            token->is_end |= turn_markers[i].is_end;
        }
    }
}

static ingot_status index_added_token(struct tokenizer *tokenizer, const char *path, uint32_t id, ingot_error *err)
{
    struct encoder *encoder = &tokenizer->encoder;
    const struct token *token = &tokenizer->tokens[id];
    struct passage pattern = {.text = token->text};
    if (valid_length(pattern.text) != pattern.text.length) /* a match would cut a character of the text in two */
        return FAIL(err, INGOT_BAD_FILE, "%s: added token %u is not valid UTF-8", path, id);
    /* Guards do not outlast composing, so control tokens are found before it. */
    bool is_normalized = token->is_normalized && !(token->kind == TOKEN_CONTROL && encoder->normalizer.compose);
    if (is_normalized)
        TRY(normalize(&tokenizer->arena, &encoder->normalizer, &pattern, err));
    struct added_tokens *added = is_normalized ? &encoder->as_normalized : &encoder->as_written;
    return added_tokens_insert(&tokenizer->arena, added, pattern.text, token, id) ? INGOT_OK : FAIL_NO_MEMORY(err);
}

/* Moves the token's text to `bytes`, as the bytes that it stands for. */
static void unspell_token(enum alphabet alphabet, struct token *token, char *bytes)
{
    struct span spelled = token->text;
    token->text = (struct span){bytes, spelled.length};
    if (token->kind == TOKEN_UNUSED) {
        token->text.length = 0;
    } else if (alphabet == ALPHABET_SENTENCEPIECE && unspell_lone_byte(spelled, bytes)) {
        token->kind = TOKEN_BYTE;
        token->text.length = 1;
    } else if (alphabet == ALPHABET_SENTENCEPIECE || token->kind == TOKEN_NORMAL) {
        token->text.length = unspell(alphabet, spelled, bytes);
    } else {
        memcpy(bytes, spelled.bytes, spelled.length);
    }
}

static ingot_status copy_tokens(struct tokenizer *tokenizer, const struct vocabulary *vocabulary, ingot_error *err)
{
    size_t room = 0;
    for (uint32_t i = 0; i < vocabulary->n_tokens; i++) {
        if (vocabulary->tokens[i].text.length > MAX_TOKEN_BYTES)
            return FAIL(err, INGOT_BAD_FILE, "%s: token %u is longer than the limit of %d bytes", vocabulary->path, i,
                        MAX_TOKEN_BYTES);
        room += vocabulary->tokens[i].text.length;
    }
    char *bytes = arena_alloc(&tokenizer->arena, room, 1);
    tokenizer->tokens = arena_alloc(&tokenizer->arena, vocabulary->n_tokens, sizeof *tokenizer->tokens);
    if (!bytes || !tokenizer->tokens)
        return FAIL_NO_MEMORY(err);

    for (uint32_t i = 0; i < vocabulary->n_tokens; i++) {
        struct token *token = &tokenizer->tokens[i];
        *token = vocabulary->tokens[i];
        recognise_turn_marker(token);
        if (token->is_end && token->kind == TOKEN_ADDED) /* or a user's text could end a turn */
            token->kind = TOKEN_CONTROL;
        if (token->text.length > 0 && (token->kind == TOKEN_ADDED || token->kind == TOKEN_CONTROL))
            TRY(index_added_token(tokenizer, vocabulary->path, i, err));
        unspell_token(vocabulary->alphabet, token, bytes);
        bytes += token->text.length;
    }
    return INGOT_OK;
}

static bool copy_chat_settings(struct arena *arena, struct chat_settings *chat)
{
    const char **texts[] = {&chat->template_source, &chat->tool_template_source,
                            &chat->bos_token,       &chat->eos_token,
                            &chat->unk_token,       &chat->pad_token};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i] && !(*texts[i] = arena_format(arena, "%s", *texts[i])))
            return false;
    return true;
}

static ingot_status build(struct tokenizer *tokenizer, const struct vocabulary *vocabulary, ingot_error *err)
{
    struct encoder *encoder = &tokenizer->encoder;
    tokenizer->chat = vocabulary->chat;
    tokenizer->n_tokens = vocabulary->n_tokens;
    tokenizer->bos = vocabulary->bos;
    tokenizer->add_bos = vocabulary->add_bos;
    encoder->normalizer = vocabulary->normalizer;
    encoder->metaspace = vocabulary->metaspace;
    encoder->as_normalized.keeps_spaces = vocabulary->normalizer.marks_spaces;
    if (vocabulary->add_bos && vocabulary->bos == NO_TOKEN)
        return FAIL(err, INGOT_BAD_FILE, "%s asks for a BOS token and names none", vocabulary->path);
    if (!copy_chat_settings(&tokenizer->arena, &tokenizer->chat))
        return FAIL_NO_MEMORY(err);
    TRY(copy_tokens(tokenizer, vocabulary, err));
    if (vocabulary->family)
        TRY(pretokenizer_create(&tokenizer->arena, vocabulary->family, &encoder->pretokenizer, err));
    return merge_rules_build(&tokenizer->arena, vocabulary, tokenizer->tokens, &encoder->rules, err);
}

ingot_status tokenizer_create(const struct vocabulary *vocabulary, struct tokenizer **tokenizer, ingot_error *err)
{
    *tokenizer = calloc(1, sizeof **tokenizer);
    ingot_status status = *tokenizer ? build(*tokenizer, vocabulary, err) : FAIL_NO_MEMORY(err);
    if (status != INGOT_OK) {
        tokenizer_free(*tokenizer);
        *tokenizer = NULL;
    }
    return status;
}

void tokenizer_free(struct tokenizer *tokenizer)
{
    if (tokenizer)
        arena_free(&tokenizer->arena);
    free(tokenizer);
}

/* ---- Encoding ---- */

static ingot_status check_text(struct span text, ingot_error *err)
{
    if (text.length > (size_t)MAX_TEXT_MIB << 20)
        return FAIL(err, INGOT_TOO_LONG, "the text has %zu bytes; the limit is %d MiB", text.length, MAX_TEXT_MIB);
    size_t valid = valid_length(text);
    return valid == text.length ? INGOT_OK
                                : FAIL(err, INGOT_BAD_ARGUMENT, "the text is not valid UTF-8 at byte %zu", valid);
}

ingot_status tokenizer_encode_guarded(const struct tokenizer *tokenizer, const char *text, size_t length,
                                      const struct text_range *guarded, size_t n_guarded, struct token_list *tokens,
                                      ingot_error *err)
{
    struct span whole = {text, length};
    TRY(check_text(whole, err));
    bool *is_guarded = calloc(length + 1, sizeof *is_guarded);
    if (!is_guarded)
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < n_guarded; i++)
        memset(is_guarded + guarded[i].start, true, guarded[i].end - guarded[i].start);
    size_t count = tokens->count;
    ingot_status status =
        encoder_run(&tokenizer->encoder, (struct passage){whole, is_guarded, .is_first = true}, tokens, err);
    free(is_guarded);
    if (status != INGOT_OK)
        tokens->count = count;
    return status;
}

ingot_status tokenizer_encode(const struct tokenizer *tokenizer, const char *text, size_t length, unsigned flags,
                              struct token_list *tokens, ingot_error *err)
{
    size_t first = tokens->count, n_guarded = flags & ENCODE_PARSE_SPECIAL ? 0 : 1;
    TRY(tokenizer_encode_guarded(tokenizer, text, length, &(struct text_range){0, length}, n_guarded, tokens, err));
    size_t count = tokens->count - first;
    if (!(flags & ENCODE_ADD_BOS) || !tokenizer->add_bos || (count > 0 && tokens->ids[first] == tokenizer->bos))
        return INGOT_OK;
    ingot_status status = token_list_reserve(tokens, 1, err);
    if (status == INGOT_OK) {
        memmove(tokens->ids + first + 1, tokens->ids + first, count * sizeof *tokens->ids);
        tokens->ids[first] = tokenizer->bos;
    }
    tokens->count = status == INGOT_OK ? tokens->count + 1 : first;
    return status;
}

/* ---- What is known of the tokens ---- */

const struct chat_settings *tokenizer_chat_settings(const struct tokenizer *tokenizer)
{
    return &tokenizer->chat;
}

const char *tokenizer_text(const struct tokenizer *tokenizer, uint32_t token, size_t *length, bool *is_control)
{
    struct token found = token < tokenizer->n_tokens ? tokenizer->tokens[token] : (struct token){0};
    *length = found.text.length;
    *is_control = found.kind == TOKEN_CONTROL;
    return found.text.bytes;
}

const char *tokenizer_piece(const struct tokenizer *tokenizer, uint32_t token, size_t *length)
{
    bool is_control;
    const char *text = tokenizer_text(tokenizer, token, length, &is_control);
    if (text && !is_control)
        return text;
    *length = 0;
    return "";
}

bool tokenizer_prefixes_space(const struct tokenizer *tokenizer)
{
    return tokenizer->encoder.normalizer.prefix != PREFIX_NEVER || tokenizer->encoder.metaspace.prefix != PREFIX_NEVER;
}

bool tokenizer_is_end(const struct tokenizer *tokenizer, uint32_t token)
{
    return token < tokenizer->n_tokens && tokenizer->tokens[token].is_end;
}

bool tokenizer_bos(const struct tokenizer *tokenizer, uint32_t *token)
{
    if (tokenizer->add_bos)
        *token = tokenizer->bos;
    return tokenizer->add_bos;
}

uint32_t tokenizer_size(const struct tokenizer *tokenizer)
{
    return tokenizer->n_tokens;
}
