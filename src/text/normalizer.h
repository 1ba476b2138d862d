/* The changes that a model makes to a text before it cuts it up. */
#pragma once

#include "base/arena.h"
#include "base/span.h"
#include "ingot.h"

/* Part of a text, in valid UTF-8. */
struct passage {
    struct span text;
    const bool *guarded; /* for each byte, whether control tokens must keep off it; NULL if they must keep off all */
    bool is_first;       /* it starts the text */
};

static inline struct passage passage_between(struct passage passage, size_t start, size_t end)
{
    return (struct passage){span_between(passage.text, start, end), passage.guarded ? passage.guarded + start : NULL,
                            passage.is_first && start == 0};
}

/* SentencePiece puts a space before a passage, so that its first word is spelled like any other. */
enum space_prefix {
    PREFIX_NEVER,
    PREFIX_ALWAYS,
    PREFIX_IF_MISSING,
    PREFIX_FIRST_IF_MISSING, /* and never after an added token */
};

/* All zero changes nothing. */
struct normalizer {
    bool compose;      /* to NFC, which moves bytes about, and so leaves them all guarded */
    bool marks_spaces; /* SentencePiece's mark and a space are one character; here both become a space */
    enum space_prefix prefix;
};

/* Replaces `*passage`, which is not empty, with one that may be in the arena. */
ingot_status normalize(struct arena *arena, const struct normalizer *normalizer, struct passage *passage,
                       ingot_error *err);
