/* Text is cut at added tokens, normalised, split into words, and merged. */
#include "text/tokenizer.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/error.h"
#include "text/added_tokens.h"
#include "text/bpe.h"

enum { MAX_TEXT_MIB = 1024, MAX_COMBINING_MARKS = 256 };

struct tokenizer {
    struct arena arena;
    struct token *tokens; /* their text is plain bytes */
    uint32_t n_tokens, bos;
    bool add_bos, compose;
    struct chat_settings chat;
    struct added_tokens added;
    const struct pretokenizer *pretokenizer;
    const struct bpe *bpe;
};

/* Files often name only one of a model's end tokens, or fail to mark these as special. */
static const struct {
    const char *text;
    bool is_end;
} turn_markers[] = {
    {"<|im_start|>", false}, {"<|im_end|>", true}, {"<|endoftext|>", true},
    {"<|eot_id|>", true},    {"<|eom_id|>", true}, {"<|end_of_text|>", true},
};

static void recognise_turn_marker(struct token *token)
{
    for (size_t i = 0; i < COUNT_OF(turn_markers); i++) {
        if (span_equal(token->text, span_of(turn_markers[i].text))) {
            token->kind = TOKEN_CONTROL;
            token->is_end |= turn_markers[i].is_end;
        }
    }
}

/* How many bytes at the start of `text` are valid UTF-8. */
static size_t valid_length(struct span text)
{
    size_t valid = 0;
    for (utf8proc_ssize_t size; valid < text.length; valid += (size_t)size) {
        utf8proc_int32_t character;
        size = utf8proc_iterate((const utf8proc_uint8_t *)text.bytes + valid, (utf8proc_ssize_t)(text.length - valid),
                                &character);
        if (size < 0)
            break;
    }
    return valid;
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
        struct span spelled = vocabulary->tokens[i].text;
        *token = vocabulary->tokens[i];
        token->text = (struct span){bytes, 0};
        if (token->kind == TOKEN_NORMAL) {
            token->text.length = bpe_unspell(spelled, bytes);
        } else if (token->kind != TOKEN_UNUSED) {
            if (valid_length(spelled) != spelled.length) /* a match would cut a character of the text in two */
                return FAIL(err, INGOT_BAD_FILE, "%s: added token %u is not valid UTF-8", vocabulary->path, i);
            token->text = (struct span){memcpy(bytes, spelled.bytes, spelled.length), spelled.length};
            recognise_turn_marker(token);
            if (!added_tokens_insert(&tokenizer->arena, &tokenizer->added, token, i))
                return FAIL_NO_MEMORY(err);
        }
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
    tokenizer->chat = vocabulary->chat;
    tokenizer->n_tokens = vocabulary->n_tokens;
    tokenizer->bos = vocabulary->bos;
    tokenizer->add_bos = vocabulary->add_bos;
    tokenizer->compose = vocabulary->compose;
    if (vocabulary->add_bos && vocabulary->bos == NO_TOKEN)
        return FAIL(err, INGOT_BAD_FILE, "%s asks for a BOS token and names none", vocabulary->path);
    if (!copy_chat_settings(&tokenizer->arena, &tokenizer->chat))
        return FAIL_NO_MEMORY(err);
    TRY(copy_tokens(tokenizer, vocabulary, err));
    TRY(pretokenizer_create(&tokenizer->arena, vocabulary->family, &tokenizer->pretokenizer, err));
    return bpe_create(&tokenizer->arena, vocabulary, tokenizer->tokens, &tokenizer->bpe, err);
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

ingot_status token_list_append(struct token_list *tokens, uint32_t token, ingot_error *err)
{
    if (tokens->count == tokens->capacity) {
        size_t capacity = MAX(2 * tokens->capacity, 64);
        uint32_t *ids = reallocarray(tokens->ids, capacity, sizeof *ids);
        if (!ids)
            return FAIL_NO_MEMORY(err);
        tokens->ids = ids;
        tokens->capacity = capacity;
    }
    tokens->ids[tokens->count++] = token;
    return INGOT_OK;
}

struct encoder {
    const struct tokenizer *tokenizer;
    const struct text_range *guarded; /* those not yet passed */
    size_t n_guarded;
    bool add_bos;
    struct bpe_scratch scratch;
    struct token_list *tokens;
    ingot_error *err;
};

static ingot_status encode_word(void *context, struct span word)
{
    struct encoder *encoder = context;
    return bpe_encode(encoder->tokenizer->bpe, &encoder->scratch, word, encoder->tokens, encoder->err);
}

/* utf8proc orders a run of marks in quadratic time. */
static ingot_status check_combining_marks(struct span text, ingot_error *err)
{
    for (size_t at = 0, marks = 0; at < text.length;) {
        utf8proc_int32_t character;
        at += (size_t)utf8proc_iterate((const utf8proc_uint8_t *)text.bytes + at, (utf8proc_ssize_t)(text.length - at),
                                       &character);
        utf8proc_category_t category = utf8proc_category(character);
        marks = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ? marks + 1 : 0;
        if (marks > MAX_COMBINING_MARKS)
            return FAIL(err, INGOT_BAD_ARGUMENT, "the text has more than the limit of %d combining marks in a row",
                        MAX_COMBINING_MARKS);
    }
    return INGOT_OK;
}

/* Text that holds no added token. */
static ingot_status encode_plain(struct encoder *encoder, struct span text)
{
    if (text.length == 0)
        return INGOT_OK;
    utf8proc_uint8_t *composed = NULL;
    if (encoder->tokenizer->compose) {
        TRY(check_combining_marks(text, encoder->err));
        utf8proc_ssize_t length = utf8proc_map((const utf8proc_uint8_t *)text.bytes, (utf8proc_ssize_t)text.length,
                                               &composed, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
        if (length < 0)
            return FAIL_NO_MEMORY(encoder->err);
        text = (struct span){(const char *)composed, (size_t)length};
    }
    ingot_status status =
        pretokenizer_split(encoder->tokenizer->pretokenizer, text, encode_word, encoder, encoder->err);
    free(composed);
    return status;
}

/* How many bytes from `at` are free of guards. `at` never goes back. */
static size_t unguarded_length(struct encoder *encoder, size_t at)
{
    while (encoder->n_guarded > 0 && encoder->guarded->end <= MAX(at, encoder->guarded->start)) {
        encoder->guarded++;
        encoder->n_guarded--;
    }
    return encoder->n_guarded > 0 ? MAX(encoder->guarded->start, at) - at : SIZE_MAX;
}

static ingot_status encode_text(struct encoder *encoder, struct span text)
{
    const struct tokenizer *tokenizer = encoder->tokenizer;
    if (encoder->add_bos && added_tokens_match(&tokenizer->added, text, unguarded_length(encoder, 0)) != tokenizer->bos)
        TRY(token_list_append(encoder->tokens, tokenizer->bos, encoder->err));
    size_t done = 0;
    for (size_t at = 0; at < text.length;) {
        uint32_t added = added_tokens_match(&tokenizer->added, span_from(text, at), unguarded_length(encoder, at));
        if (added == NO_TOKEN) {
            at++;
            continue;
        }
        TRY(encode_plain(encoder, span_between(text, done, at)));
        TRY(token_list_append(encoder->tokens, added, encoder->err));
        done = at += tokenizer->tokens[added].text.length;
    }
    return encode_plain(encoder, span_from(text, done));
}

static ingot_status encode(struct encoder *encoder, const char *text, size_t length)
{
    if (length > (size_t)MAX_TEXT_MIB << 20)
        return FAIL(encoder->err, INGOT_TOO_LONG, "the text has %zu bytes; the limit is %d MiB", length, MAX_TEXT_MIB);
    struct span whole = {length ? text : "", length};
    size_t valid = valid_length(whole), count = encoder->tokens->count;
    if (valid != length)
        return FAIL(encoder->err, INGOT_BAD_ARGUMENT, "the text is not valid UTF-8 at byte %zu", valid);
    ingot_status status = encode_text(encoder, whole);
    arena_free(&encoder->scratch.arena);
    if (status != INGOT_OK)
        encoder->tokens->count = count;
    return status;
}

ingot_status tokenizer_encode(const struct tokenizer *tokenizer, const char *text, size_t length, unsigned flags,
                              struct token_list *tokens, ingot_error *err)
{
    struct encoder encoder = {
        .tokenizer = tokenizer,
        .guarded = &(struct text_range){0, flags & ENCODE_PARSE_SPECIAL ? 0 : length},
        .n_guarded = 1,
        .add_bos = flags & ENCODE_ADD_BOS && tokenizer->add_bos,
        .tokens = tokens,
        .err = err,
    };
    return encode(&encoder, text, length);
}

ingot_status tokenizer_encode_guarded(const struct tokenizer *tokenizer, const char *text, size_t length,
                                      const struct text_range *guarded, size_t n_guarded, struct token_list *tokens,
                                      ingot_error *err)
{
    struct encoder encoder = {
        .tokenizer = tokenizer, .guarded = guarded, .n_guarded = n_guarded, .tokens = tokens, .err = err};
    return encode(&encoder, text, length);
}

const struct chat_settings *tokenizer_chat_settings(const struct tokenizer *tokenizer)
{
    return &tokenizer->chat;
}

const char *tokenizer_piece(const struct tokenizer *tokenizer, uint32_t token, size_t *length)
{
    bool is_shown = token < tokenizer->n_tokens && tokenizer->tokens[token].kind != TOKEN_CONTROL;
    struct span piece = is_shown ? tokenizer->tokens[token].text : span_of("");
    *length = piece.length;
    return piece.bytes;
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

uint32_t tokenizer_control(const struct tokenizer *tokenizer, const char *text)
{
    uint32_t token = added_tokens_match(&tokenizer->added, span_of(text), SIZE_MAX);
    bool is_exact = token != NO_TOKEN && tokenizer->tokens[token].text.length == strlen(text);
    return is_exact && tokenizer->tokens[token].kind == TOKEN_CONTROL ? token : NO_TOKEN;
}

const char *tokenizer_chat_template(const struct tokenizer *tokenizer, uint32_t *bos)
{
    *bos = tokenizer->bos;
    return tokenizer->chat.template_source;
}
