/* Cutting text into the words that BPE merges within. */
#pragma once

#include "base/arena.h"
#include "base/span.h"
#include "ingot.h"

enum { MAX_PATTERNS = 2 };

/* How one family of models prepares its text. */
struct text_family {
    const char *name;                     /* as GGUF spells it */
    const char *patterns[MAX_PATTERNS];   /* as tokenizer.json spells them; each cuts the pieces of the one before */
    bool ignore_merges, compose, add_bos; /* what GGUF leaves unsaid: see struct vocabulary */
};

/* What tokenizer.json means by Digits and by ByteLevel. */
extern const char DIGIT_PATTERN[], BYTE_LEVEL_PATTERN[];

/* NULL if Ingot knows no such family. Unused patterns are NULL. */
const struct text_family *text_family_named(const char *name);
const struct text_family *text_family_with(const char *const patterns[MAX_PATTERNS]);

struct pretokenizer; /* immutable; lasts as long as its arena */
ingot_status pretokenizer_create(struct arena *arena, const struct text_family *family,
                                 const struct pretokenizer **pretokenizer, ingot_error *err);

typedef ingot_status word_handler(void *context, struct span word);

/* Hands over each word of `text`, which is valid UTF-8, in order. Together they are the whole text. */
ingot_status pretokenizer_split(const struct pretokenizer *pretokenizer, struct span text, word_handler *handle,
                                void *context, ingot_error *err);
