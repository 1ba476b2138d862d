/* A tokeniser as a model's files describe it, whatever their format. */
#pragma once

#include "format/gguf.h"
#include "text/normalizer.h"
#include "text/pretokenizer.h"
#include "text/spelling.h"
#include "text/tokenizer.h"

#define NO_TOKEN UINT32_MAX
enum { MAX_TOKENS = 1 << 22, MAX_TOKEN_BYTES = 4096 };

enum token_kind {
    TOKEN_UNUSED,  /* a hole, or padding */
    TOKEN_NORMAL,  /* made by merges */
    TOKEN_BYTE,    /* SentencePiece's fallback for a character that has no token */
    TOKEN_ADDED,   /* found in the text before it is split */
    TOKEN_CONTROL, /* likewise, but only if the caller asks; never shown */
};

struct token {
    struct span text;
    enum token_kind kind;
    bool is_end;
    bool strips_left, strips_right; /* an added token takes the white space on that side with it */
    bool is_normalized;             /* an added token is looked for in the normalised text */
};

struct merge {
    struct span left, right;
};

struct vocabulary {
    const char *path;       /* for messages */
    enum alphabet alphabet; /* of the normal tokens and the merges */
    struct token *tokens;
    struct merge *merges; /* best first */
    uint32_t *ranks;      /* in place of merges, or NULL: for each token, how late it is made, from 1 */
    uint32_t n_tokens, n_merges;
    struct normalizer normalizer;
    const struct text_family *family; /* the pre-tokeniser of a byte-level vocabulary */
    struct normalizer metaspace;      /* and of a SentencePiece one, if any */
    bool spaces_start_words;          /* with SentencePiece, nothing merges with a space to its right */
    bool ignore_merges;               /* a word that is a token becomes that token, whatever the merges would make */
    bool add_bos;
    uint32_t bos; /* or NO_TOKEN */
    struct chat_settings chat;
};

/* Both leave n_tokens at 0 if the model comes without a vocabulary. */
ingot_status vocabulary_from_gguf(struct arena *arena, const struct gguf *gguf, struct vocabulary *vocabulary,
                                  ingot_error *err);
ingot_status vocabulary_from_folder(struct arena *arena, const char *folder, struct vocabulary *vocabulary,
                                    ingot_error *err);

/* From "left right". With no space, the right side is empty, and the tokeniser refuses it. */
static inline struct merge merge_of_line(struct span line)
{
    const char *space = memchr(line.bytes, ' ', line.length);
    size_t left = space ? (size_t)(space - line.bytes) : line.length;
    return (struct merge){span_between(line, 0, left), span_from(line, space ? left + 1 : left)};
}

/* The tokeniser keeps nothing of the vocabulary's memory. */
ingot_status tokenizer_create(const struct vocabulary *vocabulary, struct tokenizer **tokenizer, ingot_error *err);
