/* How a vocabulary writes the bytes of its tokens. */
#pragma once

#include "base/span.h"

enum alphabet {
    ALPHABET_BYTE_LEVEL,    /* GPT-2's, with one printable character for each byte */
    ALPHABET_SENTENCEPIECE, /* characters are themselves, a space is SPACE_MARK, and <0x0A> is a lone byte */
};

#define SPACE_MARK "\u2581"

/* Writes the bytes that `spelled` stands for, and returns their count, which is at most its length. Text that is not
 * in the alphabet stands for itself. */
size_t unspell(enum alphabet alphabet, struct span spelled, char *bytes);

/* In SentencePiece's alphabet, the first of those bytes. Returns how much of `spelled` it stands for. */
static inline size_t unspell_first(struct span spelled, char *byte)
{
    bool is_mark = span_starts_with(spelled, SPACE_MARK);
    *byte = (char)(is_mark ? ' ' : spelled.bytes[0]);
    return is_mark ? strlen(SPACE_MARK) : 1;
}

/* False unless `spelled` is of the form <0x0A>. */
bool unspell_lone_byte(struct span spelled, char *byte);
