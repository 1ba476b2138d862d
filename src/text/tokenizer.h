/* Text to token ids and back. A tokeniser is immutable, and may be shared between threads. */
#pragma once

#include "ingot.h"

struct tokenizer;

/* A growing list; starts zeroed, and its owner frees `ids`. */
struct token_list {
    uint32_t *ids;
    size_t count, capacity;
};

enum encode_flags {
    ENCODE_ADD_BOS = 1,       /* where the model asks for one, and the text does not start with it */
    ENCODE_PARSE_SPECIAL = 2, /* "<|im_end|>" in the text becomes that token */
};

/* Appends to `tokens`. Text that is not UTF-8 is refused. */
ingot_status tokenizer_encode(const struct tokenizer *tokenizer, const char *text, size_t length, unsigned flags,
                              struct token_list *tokens, ingot_error *err);

/* Bytes of a text, from `start` up to `end`. */
struct text_range {
    size_t start, end;
};

/* For a rendered chat template: as with ENCODE_PARSE_SPECIAL alone, but no control token is found where it would
 * overlap one of the `guarded` ranges, which are in order. */
ingot_status tokenizer_encode_guarded(const struct tokenizer *tokenizer, const char *text, size_t length,
                                      const struct text_range *guarded, size_t n_guarded, struct token_list *tokens,
                                      ingot_error *err);

/* What a model's files say about chats. Each is NULL where they say nothing. */
struct chat_settings {
    const char *template_source;
    const char *tool_template_source; /* for conversations with tools, where the model has a second template */
    const char *bos_token, *eos_token, *unk_token, *pad_token;
};

const struct chat_settings *tokenizer_chat_settings(const struct tokenizer *tokenizer);

/* A token's bytes, which may be part of a character. Empty for control tokens and ids past the vocabulary. */
const char *tokenizer_piece(const struct tokenizer *tokenizer, uint32_t token, size_t *length);

/* The same, but a control token has its name, and an id past the vocabulary has NULL. */
const char *tokenizer_text(const struct tokenizer *tokenizer, uint32_t token, size_t *length, bool *is_control);

/* Whether encoding puts a space before a text, which decoding is then to take away. */
bool tokenizer_prefixes_space(const struct tokenizer *tokenizer);

/* Whether the token ends the text or the model's turn. */
bool tokenizer_is_end(const struct tokenizer *tokenizer, uint32_t token);

/* False if the model wants no token before the text. */
bool tokenizer_bos(const struct tokenizer *tokenizer, uint32_t *token);

uint32_t tokenizer_size(const struct tokenizer *tokenizer);
void tokenizer_free(struct tokenizer *tokenizer);
