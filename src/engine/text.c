/* The public face of the text layer. */
#include <stdlib.h>

#include "base/error.h"
#include "engine/model.h"
#include "text/utf8_stream.h"

struct ingot_decoder {
    const struct tokenizer *tokenizer;
    struct utf8_stream stream;
    bool has_started;
    char text[]; /* room for what the longest piece can become, and a NUL */
};

ingot_status ingot_tokenizer_open(const char *path, ingot_tokenizer **tokenizer, ingot_error *err)
{
    *tokenizer = NULL;
    struct tokenizer *inner;
    TRY(model_open_tokenizer(path, &inner, err));
    *tokenizer = malloc(sizeof **tokenizer);
    if (!*tokenizer) {
        tokenizer_free(inner);
        return FAIL_NO_MEMORY(err);
    }
    (*tokenizer)->inner = inner;
    return INGOT_OK;
}

void ingot_tokenizer_close(ingot_tokenizer *tokenizer)
{
    if (tokenizer)
        tokenizer_free(tokenizer->inner);
    free(tokenizer);
}

ingot_status ingot_encode(const ingot_tokenizer *tokenizer, const char *text, size_t length, unsigned flags,
                          ingot_tokens *tokens, ingot_error *err)
{
    unsigned inner_flags =
        (flags & INGOT_ADD_BOS ? ENCODE_ADD_BOS : 0) | (flags & INGOT_PARSE_SPECIAL ? ENCODE_PARSE_SPECIAL : 0);
    struct token_list list = {tokens->ids, tokens->count, tokens->capacity};
    ingot_status status = tokenizer_encode(tokenizer->inner, text, length, inner_flags, &list, err);
    *tokens = (ingot_tokens){list.ids, status == INGOT_OK ? list.count : tokens->count, list.capacity};
    return status;
}

void ingot_tokens_free(ingot_tokens *tokens)
{
    free(tokens->ids);
    *tokens = (ingot_tokens){0};
}

bool ingot_tokenizer_bos(const ingot_tokenizer *tokenizer, uint32_t *token)
{
    return tokenizer_bos(tokenizer->inner, token);
}

bool ingot_token_is_end(const ingot_tokenizer *tokenizer, uint32_t token)
{
    return tokenizer_is_end(tokenizer->inner, token);
}

const char *ingot_token_text(const ingot_tokenizer *tokenizer, uint32_t token, size_t *length, bool *is_control)
{
    return tokenizer_text(tokenizer->inner, token, length, is_control);
}

ingot_status ingot_decoder_open(const ingot_tokenizer *tokenizer, ingot_decoder **decoder, ingot_error *err)
{
    size_t longest = 0;
    for (uint32_t token = 0; token < tokenizer_size(tokenizer->inner); token++) {
        size_t length;
        tokenizer_piece(tokenizer->inner, token, &length);
        longest = MAX(longest, length);
    }
    *decoder = calloc(1, sizeof **decoder + UTF8_STREAM_ROOM(longest) + 1);
    if (!*decoder)
        return FAIL_NO_MEMORY(err);
    (*decoder)->tokenizer = tokenizer->inner;
    return INGOT_OK;
}

void ingot_decoder_close(ingot_decoder *decoder)
{
    free(decoder);
}

const char *ingot_decoder_push(ingot_decoder *decoder, uint32_t token, size_t *length)
{
    size_t piece_length;
    const char *piece = tokenizer_piece(decoder->tokenizer, token, &piece_length);
    size_t prefix =
        !decoder->has_started && piece_length > 0 && *piece == ' ' && tokenizer_prefixes_space(decoder->tokenizer);
    decoder->has_started |= piece_length > 0;
    *length = utf8_stream_push(&decoder->stream, piece + prefix, piece_length - prefix, decoder->text);
    decoder->text[*length] = '\0';
    return decoder->text;
}

const char *ingot_decoder_finish(ingot_decoder *decoder, size_t *length)
{
    decoder->has_started = false;
    *length = utf8_stream_flush(&decoder->stream, decoder->text);
    decoder->text[*length] = '\0';
    return decoder->text;
}
